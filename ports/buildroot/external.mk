include $(sort $(wildcard $(BR2_EXTERNAL_CORETAP_PATH)/package/*/*.mk))
