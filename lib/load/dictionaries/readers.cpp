#include "load/dictionaries/readers.hpp"

#include <regex>

#include "base/strings.hpp"
#include "engine/codes/codes.hpp"

namespace mechgraph {

DictionaryConfig config_by_shape(const TensorFile& file, const StoredWeights& weights, DictionaryConfig::Kind kind) {
  const Shape shape = file.has(weights.encoder) ? file.shape_of(weights.encoder) : Shape();
  if (shape.size() != 2 || std::ranges::min(shape) < 1 || std::ranges::max(shape) > max_features) {
    bad_input("{} has no matrix {}, of up to {} features", file.path().string(), weights.encoder,
              with_commas(max_features));
  }
  const std::size_t input_axis = weights.is_encoder_transposed ? 1 : 0;
  return {.kind = kind, .d_in = shape[input_axis], .d_sae = shape[1 - input_axis], .subtract_decoder_bias = false};
}

std::vector<std::string> find_in_name(const std::string& name, const std::string& pattern) {
  const std::regex expression(pattern, std::regex::icase);
  std::vector<std::string> groups;
  for (auto match = std::sregex_iterator(name.begin(), name.end(), expression); match != std::sregex_iterator();
       ++match)
    groups.assign(match->begin() + 1, match->end());
  return groups;
}

}  // namespace mechgraph
