#!/bin/sh
# usage: packages.sh NPM PYPI CRATES GO MAVEN
# Lays out five registries in the current folder, each under its address and with one package named `tiny`.
set -eu
top=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$1/files" "$2/simple/tiny" "$3/index/ti/ny" "$3/files/tiny/1.0.0" "$4/example.test/tiny/@v" "$5/test/tiny/1"
cd "$work"

mkdir package
echo '{"name": "tiny", "version": "1.0.0"}' >package/package.json
echo 'console.log("tiny for node")' >package/index.js
tar -czf "$top/$1/files/tiny.tgz" package
cat >"$top/$1/tiny" <<END
{"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00Z"}, "versions": {"1.0.0":
  {"name": "tiny", "version": "1.0.0",
   "dist": {"tarball": "https://$1/files/tiny.tgz", "shasum": "$(sha1sum <"$top/$1/files/tiny.tgz" | cut -c-40)"}}}}
END

mkdir tiny-1.0.dist-info
echo 'print("tiny for python")' >tiny.py
printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n' >tiny-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >tiny-1.0.dist-info/WHEEL
printf 'tiny.py,,\n' >tiny-1.0.dist-info/RECORD
python3 -m zipfile -c "$top/$2/tiny-1.0-py3-none-any.whl" tiny.py tiny-1.0.dist-info
echo '<!DOCTYPE html><a href="../../tiny-1.0-py3-none-any.whl">tiny-1.0-py3-none-any.whl</a>' >"$top/$2/simple/tiny/index.html"

mkdir -p tiny-1.0.0/src
printf '[package]\nname = "tiny"\nversion = "1.0.0"\n' >tiny-1.0.0/Cargo.toml
echo 'pub const TEXT: &str = "tiny for rust";' >tiny-1.0.0/src/lib.rs
tar -czf "$top/$3/files/tiny/1.0.0/download" tiny-1.0.0
sum=$(sha256sum <"$top/$3/files/tiny/1.0.0/download" | cut -c-64)
echo "{\"name\": \"tiny\", \"vers\": \"1.0.0\", \"deps\": [], \"features\": {}, \"cksum\": \"$sum\"}" >"$top/$3/index/ti/ny/tiny"
echo "{\"dl\": \"https://$3/files\"}" >"$top/$3/index/config.json"
# crates.io has its index at the top.
cp -r "$top/$3/index/ti" "$top/$3/index/config.json" "$top/$3"

mkdir -p example.test/tiny@v1.0.0
echo 'module example.test/tiny' | tee example.test/tiny@v1.0.0/go.mod >"$top/$4/example.test/tiny/@v/v1.0.0.mod"
printf 'package tiny\nconst Text = "tiny for go"\n' >example.test/tiny@v1.0.0/tiny.go
echo '{"Version": "v1.0.0"}' >"$top/$4/example.test/tiny/@v/v1.0.0.info"
echo v1.0.0 >"$top/$4/example.test/tiny/@v/list"
python3 -c '
import glob, sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    for name in glob.glob("example.test/*/*"):
        archive.write(name)' "$top/$4/example.test/tiny/@v/v1.0.0.zip"

echo '<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>tiny</artifactId>
<version>1</version><packaging>pom</packaging></project>' >"$top/$5/test/tiny/1/tiny-1.pom"
sha1sum <"$top/$5/test/tiny/1/tiny-1.pom" | cut -c-40 >"$top/$5/test/tiny/1/tiny-1.pom.sha1"
