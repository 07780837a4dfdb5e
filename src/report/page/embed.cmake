# Turns the page's files into the string constants of page_files.h. Editing one reruns CMake.
function(embed_page_files constant)
  set(text "")
  foreach(name ${ARGN})
    set(path ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} content)
    string(APPEND text "${content}")
  endforeach()
  set(PAGE_CONSTANTS "${PAGE_CONSTANTS}inline constexpr char ${constant}[] = R\"page(${text})page\";\n" PARENT_SCOPE)
endfunction()

embed_page_files(page_html head.html page.html theme.js numbers.js sums.js model.js tree.js flame_graph.js table.js
                 figures.js timeline.js address.js page.js tail.html)
embed_page_files(listing_html head.html listing.html theme.js listing.js tail.html)
embed_page_files(overview_html head.html overview.html theme.js overview.js tail.html)
embed_page_files(page_style page.css)
file(CONFIGURE OUTPUT ${GENERATED_DIR}/page_files.h CONTENT "#pragma once\n@PAGE_CONSTANTS@" @ONLY)
