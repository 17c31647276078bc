# mechgraph_layer(FOLDER [USES layer...] [PUBLIC library...] [PRIVATE library...])
#
# Makes the sources of lib/FOLDER a library, named as the folder with / turned into _. Its include path holds a link
# to that folder alone, so including a layer that USES does not reach fails to compile.
function(mechgraph_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PUBLIC;PRIVATE")
  string(REPLACE "/" "_" name ${folder})
  foreach(layer IN LISTS arg_USES)
    if(NOT TARGET ${layer})
      message(FATAL_ERROR "${folder} uses ${layer}, which is not listed before it")
    endif()
  endforeach()

  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} STATIC ${sources})

  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${root})
  target_link_libraries(${name} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# mechgraph_embed(TARGET NAME FILE...)
#
# Joins the files into NAME.inc, a string literal that the sources of TARGET can include.
function(mechgraph_embed target name)
  set(hex "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} part HEX)
    string(APPEND hex ${part})
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  mechgraph_embed_hex(${target} ${name} ${hex})
endfunction()

function(mechgraph_embed_hex target name hex)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(folder ${PROJECT_BINARY_DIR}/embedded/${target})
  file(CONFIGURE OUTPUT ${folder}/${name}.inc CONTENT "\"${escaped}\"\n" @ONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()

# mechgraph_embed_page(TARGET FOLDER)
#
# Embeds the report's page, and d3. A browser loads no modules from disk, so those of FOLDER are bundled.
function(mechgraph_embed_page target folder)
  file(GLOB modules CONFIGURE_DEPENDS ${folder}/*.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
  set(page_script main.js)
  set(d3_script d3.js --global-name=d3 --minify --main-fields=module)
  foreach(name page_script d3_script)
    execute_process(COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${D3_MODULES} ${ESBUILD} ${${name}} --bundle --log-level=warning
                    WORKING_DIRECTORY ${folder} OUTPUT_VARIABLE script COMMAND_ERROR_IS_FATAL ANY)
    string(HEX "${script}" hex)
    mechgraph_embed_hex(${target} ${name} ${hex})
  endforeach()
  mechgraph_embed(${target} page_html ${folder}/index.html)
  mechgraph_embed(${target} page_style ${folder}/report.css)
  file(GLOB licences ${D3_MODULES}/d3-*/LICENSE)
  mechgraph_embed(${target} d3_licence ${licences})
endfunction()
