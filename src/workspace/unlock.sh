#!/bin/sh
# Gives the owner back the rights that git needs below a folder. Links are not followed.
# A folder is fixed at once, since it cannot be searched before that.
find "$1" -type d ! -perm -700 -exec chmod u+rwx {} \; -o -type f ! -perm -400 -exec chmod u+r {} +
