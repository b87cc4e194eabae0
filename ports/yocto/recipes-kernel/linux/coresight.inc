# Turns CoreSight on in a kernel recipe that merges .cfg fragments. CORETAP_KERNEL_CONFIG = "0"
# leaves the kernel alone.
CORETAP_KERNEL_CONFIG ??= "1"

CORESIGHT_FRAGMENTS = ""
CORESIGHT_FRAGMENTS:arm = "file://coresight.cfg file://coresight-arm.cfg"
CORESIGHT_FRAGMENTS:aarch64 = "file://coresight.cfg file://coresight-arm64.cfg"

FILESEXTRAPATHS:prepend := "${CORETAP_SOURCE_DIR}/ports/kconfig/linux:"
SRC_URI:append = " ${@oe.utils.vartrue('CORETAP_KERNEL_CONFIG', '${CORESIGHT_FRAGMENTS}', '', d)}"
