#include "attribute/pipeline/transcoder_set.hpp"

#include <fmt/ranges.h>

#include "attribute/pipeline/transcoder_check.hpp"
#include "base/progress.hpp"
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
      if (absent_files().contains(found.file)) return found;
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

TranscoderPlan TranscoderSet::plan(const Device& device, const Budget& host, Index prompt_bytes) const {
  Index others = 0;
  Index encoders = 0;
  Index largest = 0;
  for (const ChosenDictionaries::Member& member : chosen_.members()) {
    const DictionaryConfig& config = member.dictionary.config;
    others += Transcoder::weight_bytes(config, !member.dictionary.weights.skip.empty(), device);
    encoders += Transcoder::encoder_bytes(config);
    largest = std::max(largest, Transcoder::encoder_bytes(config));
  }
  // A decoder is as large as its encoder. That of a cross-layer transcoder always stays in its file.
  const Index decoders = is_cross_layer() ? 0 : encoders;
  const bool is_host = !device.traits().is_accelerator;
  TranscoderPlan plan{.device = device, .host = host};
  Budget& of_device = plan.device.budget;
  Budget& of_host = is_host ? of_device : plan.host;
  of_device = of_device.less(others, "the transcoders' biases and skips");
  const Index room = of_device.bytes - prompt_bytes;
  plan.holds_decoders = decoders <= (is_host ? room - encoders : host.bytes) || is_cross_layer();
  of_host = plan.holds_decoders ? of_host.less(decoders, "the transcoders' decoders")
                                : of_host.less(largest, "the decoder of one transcoder");
  // On a CPU that is short of memory, the graphs should have at least as much as the encoders.
  plan.holds_encoders = encoders <= (is_host && !plan.holds_decoders ? (room - largest) / 2 : room);
  of_device = plan.holds_encoders ? of_device.less(encoders, "the transcoders' encoders")
                                  : of_device.less(largest, "the encoder of one transcoder");
  return plan;
}

ReplacementModel TranscoderSet::load(const TranscoderPlan& plan) const {
  if (!plan.holds_encoders || !plan.holds_decoders) {
    note(fmt::format(
        "attribute: the transcoders' {} come in turn, to fit {}", plan.holds_encoders ? "decoders" : "encoders",
        plan.holds_encoders && plan.device.traits().is_accelerator ? plan.host.origin : plan.device.budget.origin));
  }
  const auto checkpoint = chosen_.model().checkpoint();
  TranscoderCheck check(chosen_, *checkpoint, plan.device);
  const auto read_and_check = [&](Index layer) {
    TranscoderWeights weights = read(layer);
    check.judge(layer, weights);
    leave_in_files(layer, plan, weights);
    return weights;
  };
  return {*checkpoint, read_and_check, plan.device};
}

void TranscoderSet::leave_in_files(Index layer, const TranscoderPlan& plan, TranscoderWeights& weights) const {
  const PretrainedDictionary* const own = &chosen_.members()[layer].dictionary;
  if (!plan.holds_encoders) {
    weights.weights.encoder.reset();
    weights.read_encoder = [own] { return read_weights(*own, DictionarySide::encoder).encoder; };
  }
  if (plan.holds_decoders) return;
  const DecoderRowReader rows(*own);
  weights.reads_whole_decoder = rows.reads_whole_decoder();
  weights.decoder_rows = [rows](const std::vector<Index>& features) { return rows(features).unsqueeze(1); };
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
