#include "load/dictionaries/encoder.hpp"

namespace mechgraph {

PassMember pass_member(const PretrainedDictionary& dictionary, const Device& device) {
  return PassMember::encoding(dictionary.recipe, "the dictionary " + dictionary.description(), dictionary.config,
                              device);
}

}  // namespace mechgraph
