apiVersion: v2
name: api
version: 0.1.0
