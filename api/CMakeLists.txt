skua_module(USES skua_protocol skua_config skua_core PRIVATE Boost::headers spdlog::spdlog)
