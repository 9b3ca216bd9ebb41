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

# Debian's Python comes first, as it has the package python3-yaml.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
set(services ${PROJECT_SOURCE_DIR}/protocol/openapi)
set(joiner ${PROJECT_SOURCE_DIR}/scripts/lib/openapi.py)
set(description ${CMAKE_CURRENT_BINARY_DIR}/openapi.json)
file(GLOB service_files CONFIGURE_DEPENDS ${services}/*.yaml)
add_custom_command(
  OUTPUT ${description}
  COMMAND ${PYTHON} ${joiner} ${services} ${PROJECT_VERSION} ${description}
  DEPENDS ${joiner} ${service_files}
  COMMENT "Joining the API's description"
  VERBATIM)

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
skua_embed(skua_api ${console_files} ${description})
