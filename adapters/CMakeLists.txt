skua_module(USES skua_config skua_core PRIVATE SQLite::SQLite3 spdlog::spdlog)
