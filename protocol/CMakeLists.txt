skua_module(USES skua_core ${CAF_LIBRARY})
