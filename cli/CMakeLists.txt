skua_module(USES skua_loader skua_adapters skua_config skua_protocol skua_core PRIVATE CURL::libcurl ICU::uc OpenSSL::Crypto spdlog::spdlog ${XXHASH_LIBRARY}
            EXCLUDE main.cpp serve.cpp)

add_executable(skua main.cpp serve.cpp)
target_compile_options(skua PRIVATE ${SKUA_WARNINGS})
target_compile_definitions(skua PRIVATE SKUA_VERSION="${PROJECT_VERSION}")
target_link_libraries(skua PRIVATE skua_cli skua_actors skua_adapters skua_api)
if(NOT SKUA_SANITIZE)
  target_link_libraries(skua PRIVATE ${JEMALLOC_LIBRARY})
endif()
