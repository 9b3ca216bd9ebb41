skua_module(USES skua_config skua_core PRIVATE CURL::libcurl ICU::uc SQLite::SQLite3 spdlog::spdlog)
