#include "base/strings.hpp"
#include "features/codes/codes.hpp"
#include "features/formats/description.hpp"
#include "sources/tensor_files.hpp"

namespace mechgraph {
namespace {

/// From a location such as google/gemma-scope-2b-pt-res/layer_12/width_16k/average_l0_82.
Claim read_location(const Path& location) {
  constexpr std::string_view family = "gemma-scope-";
  std::vector<std::string> release;  // size, pt or it, site
  std::optional<Index> layer;
  bool is_embedding = false;
  for (const Path& part : location) {
    const std::string name = lower_case(part.string());
    if (const std::size_t at = name.find(family); at != std::string::npos) {
      const std::vector<std::string_view> words = split(std::string_view(name).substr(at + family.size()), '-');
      release.assign(words.begin(), words.end());
    }
    if (name.starts_with("layer_")) layer = parse_integer(name.substr(name.find('_') + 1));
    is_embedding = is_embedding || (name == "embedding" && !release.empty());
  }
  Claim claim{"the names of its folders"};
  if (release.size() < 3) return claim;
  if (release[2].starts_with("transcoder"))
    bad_input("{} is a transcoder, and those are not supported", location.string());
  claim.model = fmt::format("google/gemma-2-{}{}", release[0], release[1] == "it" ? "-it" : "");
  const std::map<std::string, std::string> points{
      {"res", "hook_resid_post"}, {"mlp", "hook_mlp_out"}, {"att", "attn.hook_z"}};
  if (layer && points.contains(release[2]))
    claim.input.hook = fmt::format("blocks.{}.{}", *layer, points.at(release[2]));
  if (is_embedding) claim.input.hook = "hook_embed";
  return claim;
}

}  // namespace

DictionaryDescription read_gemma_scope(DictionaryFolder& folder) {
  DictionaryDescription found{
      .format = "Gemma Scope",
      .claims = {read_location(folder.location()),
                 {"Gemma Scope's recipe", {.context_size = 1024, .prepend_bos = true, .center = false}}}};
  found.origin = found.weights.file = folder.file("params.npz");
  found.weights.threshold = "threshold";
  std::map<std::string, Shape> shapes = TensorFile(found.weights.file).shapes();
  if (shapes.contains("w_enc")) found.weights.encoder = "w_enc";
  if (shapes.contains("w_dec")) found.weights.decoder = "w_dec";
  const Shape& shape = shapes[found.weights.encoder];
  if (shape.size() != 2 || std::ranges::min(shape) < 1 || std::ranges::max(shape) > max_features) {
    bad_input("{} has no matrix W_enc, of up to {} features", found.origin, with_commas(max_features));
  }
  found.config = {
      .kind = DictionaryConfig::Kind::jumprelu, .d_in = shape[0], .d_sae = shape[1], .subtract_decoder_bias = false};
  return found;
}

}  // namespace mechgraph
