skua_module(USES skua_adapters skua_protocol skua_config skua_core)
