"""House rules and tidiness."""
