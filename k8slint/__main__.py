from k8slint.cli import main

if __name__ == "__main__":
    main()
