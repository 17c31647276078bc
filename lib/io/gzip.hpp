#pragma once

#include <string>
#include <string_view>

namespace mechgraph {

/// Compresses the bytes into one gzip member, for speed more than size. Members may follow each other in a file.
std::string gzip(std::string_view bytes);

}  // namespace mechgraph
