require recipes-kernel/linux/coresight.inc
