hitmap_component(demo USES common collector EXCLUDE "/demo/shop/")

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
add_subdirectory(shop)
hitmap_embed(demo demo_shop_plain demo_shop_plain)
hitmap_embed(demo demo_shop_padded demo_shop_padded)
hitmap_embed(demo demo_shop_source ${CMAKE_CURRENT_SOURCE_DIR}/shop/shop.c)
