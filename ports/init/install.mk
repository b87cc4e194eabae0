# Installs the service, for one init system or the other, with its configuration file.

SYSCONFDIR ?= $(if $(filter /usr /usr/,$(PREFIX)),,$(PREFIX))/etc
SYSTEMD_UNIT_DIR ?= $(PREFIX)/lib/systemd/system
INIT_SCRIPT ?= $(SYSCONFDIR)/init.d/coretap

# $(call install-relocated,MODE,FILE,DESTINATION): the files are written for /usr/bin and /etc.
define install-relocated
$(INSTALL) -D -m $(1) $(2) "$(DESTDIR)$(3)"
sed -e 's|/etc/|$(SYSCONFDIR)/|g' -e 's|/usr/bin/coretap|$(BINDIR)/coretap|g' $(2) >"$(DESTDIR)$(3)"
endef

.PHONY: install-config install-systemd install-sysv uninstall-service
install-config:
	[ -e "$(DESTDIR)$(SYSCONFDIR)/coretap.conf" ] || \
		$(INSTALL) -D -m 644 ports/init/coretap.conf "$(DESTDIR)$(SYSCONFDIR)/coretap.conf"

install-systemd: install-config
	$(call install-relocated,644,ports/init/coretap.service,$(SYSTEMD_UNIT_DIR)/coretap.service)

install-sysv: install-config
	$(call install-relocated,755,ports/init/coretap.init,$(INIT_SCRIPT))

# A configuration file that has been edited stays.
uninstall-service:
	rm -f "$(DESTDIR)$(SYSTEMD_UNIT_DIR)/coretap.service" "$(DESTDIR)$(INIT_SCRIPT)"
	! cmp -s ports/init/coretap.conf "$(DESTDIR)$(SYSCONFDIR)/coretap.conf" || \
		rm "$(DESTDIR)$(SYSCONFDIR)/coretap.conf"
