#include "features/activations/contexts.hpp"

#include "features/activations/activations.hpp"
#include "features/activations/part.hpp"

namespace mechgraph {

ContextReader::ContextReader(const Path& folder)
    : folder_(parts_folder(folder)), parts_(read_manifest(folder_).parts) {}

Context ContextReader::read(Index position, Index radius, FeatureId feature) const {
  const auto holds = [&](const PartInfo& part) { return position < part.first_position + part.tokens; };
  const auto part = std::ranges::find_if(parts_, holds);
  if (position < 0 || part == parts_.end()) bad_input("{} has no position {}", folder_.string(), position);
  const PartReader reader(folder_ / part->file);
  const Range window = reader.window(position - part->first_position, radius);
  Context context{reader.read_tokens(window, 0).tokens, std::vector<float>(window.size()),
                  position - part->first_position - window.begin};
  const SparseCodes codes = reader.read_codes(window);
  for (Index i = 0; i < codes.rows(); ++i) {
    const auto found = std::ranges::find(codes[i], feature, &Activation::feature);
    if (found != codes[i].end()) context.values[i] = found->value;
  }
  return context;
}

}  // namespace mechgraph
