apiVersion: v2
name: parts
version: 1.0.0
type: library
