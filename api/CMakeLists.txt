skua_module(USES skua_protocol skua_config skua_core PRIVATE Boost::headers spdlog::spdlog OpenSSL::SSL ${PROMETHEUS_LIBRARY})

set(console ${PROJECT_SOURCE_DIR}/console)
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${console}/src/* ${console}/public/*)
set(console_files index.html console.js console.css inter.woff2 icon.svg licenses.txt)
list(TRANSFORM console_files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/console/)
add_custom_command(
  OUTPUT ${console_files}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/console build ${CMAKE_CURRENT_BINARY_DIR}/console
  DEPENDS ${console_sources} ${console}/index.html ${console}/package-lock.json ${console}/vite.config.ts
  COMMENT "Building the console"
  VERBATIM)

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
skua_embed(skua_api ${console_files})
