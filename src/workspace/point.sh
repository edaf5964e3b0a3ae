#!/bin/sh
# Puts the repository in this folder on `main` at a commit, without touching the files.
set -eu
how=$1 format=$2 commit=$3 scratch=$4 index=$5

if [ "$how" = replace ] || [ -L .git ] || [ ! -d .git ]; then
    rm -rf .git
fi
# No agent is running, so a lock or an operation under way is one that was abandoned.
rm -rf .git/*.lock .git/refs/heads/*.lock .git/MERGE_HEAD .git/CHERRY_PICK_HEAD .git/REVERT_HEAD \
    .git/rebase-merge .git/rebase-apply .git/sequencer .git/index
git init --quiet --template= "$format"
mkdir -p .git/info
cp "$scratch/objects/info/alternates" .git/objects/info/
cp "$scratch/agents-exclude" .git/info/exclude
if [ -e "$scratch/info/attributes" ]; then
    cp "$scratch/info/attributes" .git/info/
fi
if [ -e "$GIT_CONFIG_GLOBAL" ]; then
    cp "$GIT_CONFIG_GLOBAL" .git/project.config
    git config include.path project.config
fi
if [ -e "$scratch/shallow" ]; then
    cp "$scratch/shallow" .git/
fi
cp -p "$index" .git/index
git symbolic-ref HEAD refs/heads/main
git update-ref HEAD "$commit"
