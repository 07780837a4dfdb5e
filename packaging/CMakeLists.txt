# The components `program` and `manual` are the plain install, and with `service` the .deb. `bundle` and `manual` are
# the tarball, which carries its own libraries.
include(CheckLinkerFlag)
include(GNUInstallDirs)

# One line for each generated file: what `clrprobe manual` calls it, its name, and its folder.
function(add_manual kind name folder)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${kind}/${name})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${kind})
  add_custom_command(OUTPUT ${file} COMMAND clrprobe manual ${kind} > ${file} DEPENDS clrprobe)
  add_custom_target(manual_${kind} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${folder} COMPONENT manual)
endfunction()

add_manual(man clrprobe.1 ${CMAKE_INSTALL_MANDIR}/man1)
add_manual(bash clrprobe ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in one folder under /usr and in another under /usr/local. The prefix is known only at install time.
install(CODE [[
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES "(^|/)usr$")
    set(zsh_folder vendor-completions)
  endif()]] COMPONENT manual)
add_manual(zsh _clrprobe "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}")
install(FILES ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT manual)
install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT manual)
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT manual)

install(PROGRAMS kubectl-clrprobe TYPE BIN COMPONENT manual)
install(DIRECTORY helm/ DESTINATION ${CMAKE_INSTALL_DATADIR}/clrprobe/helm COMPONENT manual)

install(TARGETS clrprobe COMPONENT program)

install(FILES service/clrprobe-agent.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES service/clrprobe-agent DESTINATION /etc/default COMPONENT service EXCLUDE_FROM_ALL)

set(service_scripts conffiles postinst prerm)

set(CPACK_GENERATOR DEB)
check_linker_flag(CXX -static CAN_LINK_STATICALLY)
if(CAN_LINK_STATICALLY AND NOT CLRPROBE_SANITIZE)
  list(APPEND CPACK_GENERATOR TGZ)
  add_executable(launcher launcher.cpp)
  target_link_options(launcher PRIVATE -static -s)
  install(PROGRAMS $<TARGET_FILE:launcher> DESTINATION bin RENAME clrprobe COMPONENT bundle EXCLUDE_FROM_ALL)
  install(PROGRAMS $<TARGET_FILE:clrprobe> DESTINATION lib/clrprobe RENAME program COMPONENT bundle EXCLUDE_FROM_ALL)
  install(CODE "set(program $<TARGET_FILE:clrprobe>)
                set(sysroot ${CMAKE_SYSROOT})
                set(library_folder ${CMAKE_LIBRARY_ARCHITECTURE})"
          SCRIPT bundle_libraries.cmake COMPONENT bundle EXCLUDE_FROM_ALL)
endif()

set(CPACK_PACKAGE_CONTACT "The clrprobe project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "eBPF tracer for running .NET processes")
set(CPACK_PACKAGE_DESCRIPTION "Shows which methods of a .NET process allocate, throw, wait and use the
processor, with no restart, no setting and nothing put into the process.")
set(CPACK_PACKAGE_FILE_NAME clrprobe-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/choose_components.cmake)
set(CPACK_BUILD_FOLDER ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
list(TRANSFORM service_scripts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/service/ OUTPUT_VARIABLE CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA)
include(CPack)
