SUMMARY = "Hot paths from Arm CoreSight trace, decoded on the board"
DESCRIPTION = "coretap reads CoreSight trace as the hardware produces it, decodes it in fixed \
memory, and streams summaries of the hot paths to a host."
SECTION = "devel"
LICENSE = "MIT"
LIC_FILES_CHKSUM = "file://LICENSE;md5=453455bbbb29698949f9166cb19b7ff4"

# ${BP} is where both scarthgap and wrynose expect the source, so S needs no setting.
FILESEXTRAPATHS:prepend := "${CORETAP_SOURCE_DIR}:"
SRC_URI = " \
    file://Kconfig;subdir=${BP} \
    file://LICENSE;subdir=${BP} \
    file://Makefile;subdir=${BP} \
    file://agent;subdir=${BP} \
    file://decode;subdir=${BP} \
    file://docs/coretap.1;subdir=${BP} \
    file://ports;subdir=${BP} \
    file://ringbuf;subdir=${BP} \
    file://tests/demo;subdir=${BP} \
    file://run-ptest \
"
B = "${WORKDIR}/build"

DEPENDS = "elfutils libuv opencsd zlib"
COMPATIBLE_HOST = "(x86_64|arm|aarch64).*-linux"

inherit bash-completion pkgconfig ptest systemd update-rc.d

PACKAGECONFIG ??= "perf sysfs capture-files fast-engine stack-copies samples timing compact"
PACKAGECONFIG:class-native ??= "capture-files zstd fast-engine samples timing compact host-tools"
PACKAGECONFIG[perf] = "CONFIG_SOURCE_PERF=y,CONFIG_SOURCE_PERF=n"
PACKAGECONFIG[sysfs] = "CONFIG_SOURCE_SYSFS=y,CONFIG_SOURCE_SYSFS=n"
PACKAGECONFIG[capture-files] = "CONFIG_CAPTURE_FILES=y,CONFIG_CAPTURE_FILES=n"
PACKAGECONFIG[zstd] = "CONFIG_ZSTD=y,CONFIG_ZSTD=n,zstd"
PACKAGECONFIG[perf-data-only] = "CONFIG_PERF_DATA_ONLY=y,CONFIG_PERF_DATA_ONLY=n"
PACKAGECONFIG[fast-engine] = "CONFIG_FAST_ENGINE=y,CONFIG_FAST_ENGINE=n"
PACKAGECONFIG[fast-etm4-only] = "CONFIG_FAST_ETM4_ONLY=y,CONFIG_FAST_ETM4_ONLY=n"
PACKAGECONFIG[stack-copies] = "CONFIG_STACK_COPIES=y,CONFIG_STACK_COPIES=n,,libdw"
PACKAGECONFIG[samples] = "CONFIG_SAMPLES=y,CONFIG_SAMPLES=n"
PACKAGECONFIG[timing] = "CONFIG_TIMING=y,CONFIG_TIMING=n"
PACKAGECONFIG[compact] = "CONFIG_COMPACT=y,CONFIG_COMPACT=n"
PACKAGECONFIG[host-tools] = "CONFIG_HOST_TOOLS=y,CONFIG_HOST_TOOLS=n,json-c ncurses xz"
PACKAGECONFIG[libiberty] = "CONFIG_LIBIBERTY=y,CONFIG_LIBIBERTY=n,binutils"
PACKAGECONFIG[serve] = "CONFIG_SERVE=y,CONFIG_SERVE=n,libmicrohttpd,libmicrohttpd"
PACKAGECONFIG[small] = "CONFIG_SMALL=y,CONFIG_SMALL=n"

python () {
    chosen = set(d.getVar("PACKAGECONFIG").split())
    if "serve" in chosen and "host-tools" not in chosen:
        raise bb.parse.SkipRecipe("PACKAGECONFIG serve needs host-tools")
    if chosen & {"zstd", "host-tools"} and "capture-files" not in chosen:
        raise bb.parse.SkipRecipe("PACKAGECONFIG zstd and host-tools need capture-files")
}

# Kconfig's other options, such as "CONFIG_MEMORY_KIB=4096 CONFIG_ADDRESS=unix:/run/coretap/socket".
CORETAP_DEFAULTS ?= ""

EXTRA_OEMAKE = " \
    -C ${S} O=${B} ${PACKAGECONFIG_CONFARGS} ${CORETAP_DEFAULTS} \
    PREFIX=${prefix} BINDIR=${bindir} MANDIR=${mandir} SYSCONFDIR=${sysconfdir} \
    COMPLETION_DIR=${datadir}/bash-completion/completions \
    SYSTEMD_UNIT_DIR=${systemd_system_unitdir} INIT_SCRIPT=${INIT_D_DIR}/coretap \
"

# The service is "coretap run", which needs a live source. It has a package of its own, so that an
# image can have the program without it.
CORETAP_HAS_SERVICE = "${@bb.utils.contains_any('PACKAGECONFIG', 'perf sysfs', '1', '', d)}"
CORETAP_HAS_SERVICE:class-native = ""

PACKAGES =+ "${PN}-service"
FILES:${PN}-service = "${sysconfdir} ${systemd_system_unitdir}"
CONFFILES:${PN}-service = "${sysconfdir}/coretap.conf"
RDEPENDS:${PN}-service = "${PN}"
RRECOMMENDS:${PN}:append:class-target = "${@' ${PN}-service' if d.getVar('CORETAP_HAS_SERVICE') else ''}"

SYSTEMD_PACKAGES = "${PN}-service"
SYSTEMD_SERVICE:${PN}-service = "${@'coretap.service' if d.getVar('CORETAP_HAS_SERVICE') else ''}"
INITSCRIPT_PACKAGES = "${PN}-service"
INITSCRIPT_NAME = "coretap"
INITSCRIPT_PARAMS = "defaults 90 10"
INHIBIT_UPDATERCD_BBCLASS = "${@'' if d.getVar('CORETAP_HAS_SERVICE') else '1'}"

do_configure[cleandirs] = "${B}"

do_compile() {
    oe_runmake
}

do_install() {
    oe_runmake DESTDIR=${D} install
    if [ -n "${CORETAP_HAS_SERVICE}" ]; then
        oe_runmake DESTDIR=${D} install-config \
            ${@bb.utils.contains('DISTRO_FEATURES', 'systemd', 'install-systemd', '', d)} \
            ${@bb.utils.contains('DISTRO_FEATURES', 'sysvinit', 'install-sysv', '', d)}
    fi
}

# The traced program is data, whatever the machine. Not being executable, it keeps its symbols.
do_install_ptest() {
    install -D -m 644 ${S}/tests/demo/demo.data ${D}${PTEST_PATH}/demo.data
    install -D -m 644 ${S}/tests/demo/sysroot/usr/bin/demo ${D}${PTEST_PATH}/sysroot/usr/bin/demo
}
INSANE_SKIP:${PN}-ptest = "arch ldflags"

BBCLASSEXTEND = "native"
