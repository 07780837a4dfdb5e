# Copies the loader and every library that `program` needs into the bundle, with their licences.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries)
foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  file(REAL_PATH ${library} real_file)
  # The kernel names a process after the file that it executes, and the launcher executes the loader.
  if(name MATCHES "^ld-")
    set(name clrprobe)
  endif()
  file(INSTALL ${real_file} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/clrprobe TYPE PROGRAM RENAME ${name})

  get_filename_component(real_name ${real_file} NAME)
  execute_process(COMMAND dpkg-query --search "*-linux-gnu/${real_name}"
                  OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([a-z0-9.+-]+):")
    set(package ${CMAKE_MATCH_1})
    if(EXISTS /usr/share/doc/${package}/copyright)
      file(REAL_PATH /usr/share/doc/${package}/copyright licence)
      file(INSTALL ${licence} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/clrprobe/licences RENAME ${package})
    endif()
  endif()
endforeach()
