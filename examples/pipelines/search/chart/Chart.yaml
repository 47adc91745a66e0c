apiVersion: v2
name: search
version: 0.1.0
