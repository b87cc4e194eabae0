#!/bin/sh
# `tally`: prints what the model has counted since the last call. docs/board.md has the format.
echo tally >/sys/module/csmodel/parameters/command && exec cat /host/tally
