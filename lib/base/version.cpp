#include "base/version.hpp"

namespace mechgraph {

std::string version() {
  return MECHGRAPH_VERSION;
}

}  // namespace mechgraph
