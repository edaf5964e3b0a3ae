#!/bin/sh
# Leaves the repository in this folder with one commit of the same files, and no way to the commit store.
set -eu
export GIT_AUTHOR_NAME=Build GIT_AUTHOR_EMAIL=build@localhost GIT_AUTHOR_DATE='946684800 +0000'
export GIT_COMMITTER_NAME=Build GIT_COMMITTER_EMAIL=build@localhost GIT_COMMITTER_DATE='946684800 +0000'
git update-ref HEAD "$(git commit-tree --no-gpg-sign -m Build 'HEAD^{tree}')"
rm -rf .git/logs .git/shallow
git repack -adq
rm .git/objects/info/alternates
