#!/bin/sh
mkdir -p data
exec python3 server.py
