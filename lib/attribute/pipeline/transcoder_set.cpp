#include "attribute/pipeline/transcoder_set.hpp"

#include <fmt/ranges.h>

#include "attribute/pipeline/transcoder_check.hpp"
#include "load/dictionaries/weight_files.hpp"
#include "load/models/tensor_files.hpp"

namespace mechgraph {
namespace {

bool stands_in_for_an_mlp(const PretrainedDictionary& dictionary) {
  const InputRecipe& recipe = dictionary.recipe;
  const Hook output = recipe.predicted();
  if (!recipe.output || recipe.hook < Hook{output.layer, Hook::Point::resid_mid} ||
      recipe.hook.point > Hook::Point::mlp_in ||
      (output.point != Hook::Point::mlp_out && output.point != Hook::Point::mlp_unnormed)) {
    bad_input(
        "{} predicts {} from {}, but a graph needs transcoders from each MLP's input to its output. `mechgraph train "
        "--sae.hook 'blocks.{{0..{}}}.mlp.hook_in' --sae.output-hook hook_mlp_out` makes them",
        dictionary.description(), output.name(), recipe.output ? recipe.hook.name() : "itself",
        dictionary.model.architecture.layers() - 1);
  }
  if (dictionary.config.normalization != DictionaryConfig::Normalization::none)
    bad_input("{} normalises each input itself, which a graph cannot freeze", dictionary.description());
  return true;
}

}  // namespace

TranscoderSet::TranscoderSet(const Communicator& comm, const DictionaryChoice& choice, const ModelSettings& model,
                             bool any_model)
    : chosen_(comm, choice, model, any_model, stands_in_for_an_mlp) {
  comm.agree([&] { require_every_layer(); });
  const Architecture& sizes = chosen_.model().architecture;
  for (const ChosenDictionaries::Member& member : chosen_.members()) {
    const PretrainedDictionary& own = member.dictionary;
    if (!own.config.is_cross_layer) continue;
    decoders_.push_back(comm.root_first([&] {
      CrossLayerDecoder found(own, HubSettings::for_rank(comm.rank()));
      SafetensorsFile(found.file)
          .require_shape(own.weights.decoder, {own.config.d_sae, sizes.layers() - member.hook().layer, sizes.d_model});
      return found;
    }));
    comm.broadcast(decoders_.back().sha256);
  }
}

void TranscoderSet::require_every_layer() const {
  const std::vector<ChosenDictionaries::Member>& members = chosen_.members();
  const Index layers = chosen_.model().architecture.layers();
  std::vector<Index> missing;
  for (Index layer = 0; layer < layers; ++layer) {
    const Index count = std::ranges::count(members, layer, [](const auto& member) { return member.hook().layer; });
    if (count == 0) missing.push_back(layer);
    if (count > 1) bad_input("{} transcoders are of the MLP of layer {}. Choose one with --sae.name", count, layer);
  }
  if (!missing.empty())
    bad_input("a graph needs a transcoder for each of the model's {} MLPs, but there is none for layer{} {}", layers,
              missing.size() > 1 ? "s" : "", fmt::join(missing, ", "));
  const auto other = std::ranges::adjacent_find(
      members, std::not_equal_to(), [](const auto& member) { return member.dictionary.config.is_cross_layer; });
  if (other != members.end())
    bad_input("only one of {} and {} is part of a cross-layer transcoder, so they are no set", other->name,
              std::next(other)->name);
}

std::string TranscoderSet::fingerprint() const {
  return fmt::format("{}{}", chosen_.fingerprint(), fmt::join(column(decoders_, &CrossLayerDecoder::sha256), ""));
}

Index TranscoderSet::bytes_on(const Device& device) const {
  Index bytes = 0;
  for (const ChosenDictionaries::Member& member : chosen_.members())
    bytes += Transcoder::weight_bytes(member.dictionary.config, !member.dictionary.weights.skip.empty(), device);
  return bytes;
}

Index TranscoderSet::decoder_bytes() const {
  Index floats = 0;
  for (const DictionaryConfig& config : chosen_.configs())
    floats += config.is_cross_layer ? 0 : config.d_sae * config.output_width();
  return floats * Index{sizeof(float)};
}

ReplacementModel TranscoderSet::load(const Device& device) const {
  const auto checkpoint = chosen_.model().checkpoint();
  TranscoderCheck check(chosen_, *checkpoint, device);
  const auto read_and_check = [&](Index layer) {
    TranscoderWeights weights = read(layer);
    check.judge(layer, weights);
    return weights;
  };
  return {*checkpoint, read_and_check, device};
}

TranscoderWeights TranscoderSet::read(Index layer) const {
  const PretrainedDictionary& own = chosen_.members()[layer].dictionary;
  TranscoderWeights read{own.recipe, own.config, read_weights(own, DictionarySide::encoder)};
  const DictionaryWeights rest = read_weights(own, DictionarySide::decoder);
  read.weights.decoder_bias = rest.decoder_bias;
  read.weights.skip = rest.skip;
  if (is_cross_layer()) {
    const bool is_scaled = own.weights.already_scaled == StoredWeights::Scaled::none;
    read.decoder_rows = [file = SafetensorsFile(decoders_[layer].file), name = own.weights.decoder,
                         scale = is_scaled ? own.weights.input_scale.value_or(1) : 1](
                            const std::vector<Index>& features) { return load_rows(file, name, features).div_(scale); };
  } else {
    read.decoder_rows = [decoder = rest.decoder](const std::vector<Index>& features) {
      return decoder.index_select(0, to_tensor(features, {})).unsqueeze(1);
    };
  }
  return read;
}

}  // namespace mechgraph
