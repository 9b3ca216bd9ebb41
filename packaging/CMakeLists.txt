# What `cmake --install` installs, and the .deb and .tar.gz that CPack makes of it.

set(docs share/doc/skua)

# dlopen looks for DuckDB here, wherever the prefix is moved.
set_target_properties(skua PROPERTIES INSTALL_RPATH $ORIGIN/../lib/skua BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS skua DESTINATION bin)
if(EXISTS ${DUCKDB_INCLUDE_DIR}/libduckdb.so)
  install(FILES ${DUCKDB_INCLUDE_DIR}/libduckdb.so DESTINATION lib/skua)
  install(FILES ${DUCKDB_INCLUDE_DIR}/LICENSE DESTINATION ${docs}/licenses RENAME duckdb.txt)
endif()

set(completion ${CMAKE_CURRENT_BINARY_DIR}/completion)
foreach(shell bash fish zsh)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:skua>\" completion ${shell} OUTPUT_FILE \"${completion}.${shell}\"
                                COMMAND_ERROR_IS_FATAL ANY)")
endforeach()
install(FILES ${completion}.bash DESTINATION share/bash-completion/completions RENAME skua)
install(FILES ${completion}.fish DESTINATION share/fish/vendor_completions.d RENAME skua.fish)
install(FILES ${completion}.zsh DESTINATION share/zsh/site-functions RENAME _skua)

install(FILES ../README.md DESTINATION ${docs})
install(DIRECTORY ../docs ../sample DESTINATION ${docs})
install(FILES ../config/skua.example.yaml ../config/prometheus-rules.yaml DESTINATION ${docs}/config)

# The program holds code from the console's libraries, and from these libraries' headers.
install(FILES ${PROJECT_BINARY_DIR}/api/console/licenses.txt DESTINATION ${docs}/licenses RENAME console.txt)
foreach(package libabsl-dev libboost1.81-dev libcaf-dev libcli11-dev libfmt-dev libicu-dev libsimdjson-dev
                libspdlog-dev libyaml-cpp-dev prometheus-cpp-dev rapidjson-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright licence)
  install(FILES ${licence} DESTINATION ${docs}/licenses RENAME ${package}.txt OPTIONAL)
endforeach()

# Only in the .deb.
set(debian_only COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES ${completion}.zsh DESTINATION share/zsh/vendor-completions RENAME _skua ${debian_only})
install(FILES debian/skua.service DESTINATION /lib/systemd/system ${debian_only})
install(FILES debian/skua.yaml DESTINATION /etc/skua ${debian_only})
install(FILES debian/environment DESTINATION /etc/skua PERMISSIONS OWNER_READ OWNER_WRITE ${debian_only})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME skua-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Skua project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "streaming product catalog")
set(CPACK_PACKAGE_DESCRIPTION "Takes in products, prices and stock as they change, and keeps search, databases\nand partners' feeds current.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/each_package.cmake)
set(CPACK_POST_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/note_depends.cmake)
set(CPACK_SKUA_BUILD ${PROJECT_BINARY_DIR})
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, init-system-helpers, passwd, tzdata")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/conffiles debian/postinst debian/postrm debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
