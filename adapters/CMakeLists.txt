skua_module(USES skua_config skua_core PRIVATE CURL::libcurl ICU::uc PostgreSQL::PostgreSQL SQLite::SQLite3 spdlog::spdlog)
