apiVersion: v2
name: search
description: The shop's search service
version: 1.2.0
appVersion: "3.1"
