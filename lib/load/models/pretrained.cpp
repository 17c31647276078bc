#include "load/models/pretrained.hpp"

#include <map>
#include <set>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/strings.hpp"
#include "io/hash.hpp"
#include "io/json_parser.hpp"
#include "load/models/lora_adapter.hpp"
#include "load/models/stored_tensors.hpp"
#include "load/models/tokenizer_bos.hpp"

namespace mechgraph {
namespace {

ModelFiles open_model(const ModelSettings& settings, const HubSettings& hub) {
  return {settings.name.empty() ? std::string(default_model) : settings.name, settings.revision, hub};
}

/// A tensor's block is the number in its name. Of the others, the last norm and the unembedding come after all blocks.
/// Of a multimodal model, only the language model is read.
bool is_needed(std::string_view tensor, std::optional<Index> blocks, bool unembeds) {
  static const std::set<std::string_view> other_models{
      "audio_tower",           "embed_audio",     "embed_vision", "mtp",
      "multi_modal_projector", "vision_embedder", "vision_tower", "visual"};
  if (std::ranges::any_of(split(tensor, '.'), [](std::string_view part) { return other_models.contains(part); }))
    return false;
  if (!blocks) return true;
  for (const std::string_view part : split(tensor, '.')) {
    if (const std::optional<Index> layer = parse_integer(part)) return *layer < *blocks;
    if (part == "wte" || part == "wpe" || part == "embed_in" || part.starts_with("embed_tokens") ||
        part.starts_with("per_layer_"))
      return true;
  }
  return unembeds;
}

std::set<std::string> weight_files(Repository& repository, std::optional<Index> blocks, bool unembeds,
                                   const HubSettings& hub) {
  const std::optional<std::string> found = first_weights_file(repository);
  if (!found && hub.large_files != LargeFiles::fetched && (repository.is_local() || hub.offline))
    return {"model.safetensors"};
  if (!found) {
    bad_input(
        "{} has no model.safetensors or pytorch_model.bin. In Python, save_pretrained writes the first from other "
        "formats{}",
        repository.name(), repository.advice_if_offline());
  }
  if (!found->ends_with(".json")) return {*found};
  const Path path = repository.file(*found);
  const Json index = read_json(path);
  std::set<std::string> files;
  for (const auto& [tensor, file] :
       JsonFields(index, path.string()).get<std::map<std::string, std::string>>("weight_map")) {
    if (!stays_inside(file))
      bad_input("{} names {}, which is not a path inside the model's folder", path.string(), file);
    if (is_needed(tensor, blocks, unembeds)) files.insert(file);
  }
  if (files.empty()) bad_input("{} lists no weights", path.string());
  return files;
}

}  // namespace

std::shared_ptr<const Checkpoint> PretrainedModel::checkpoint() const {
  const StoredTensors stored = stored_tensors(weights, family_of(architecture).names.prefix);
  return std::make_shared<const Checkpoint>(
      open_checkpoint(architecture, adapter ? merged_tensors(adapter, stored) : stored));
}

PretrainedModel locate_model(const ModelSettings& settings, const HubSettings& hub, std::optional<Index> blocks,
                             bool unembeds) {
  ModelFiles files = open_model(settings, hub);
  Repository& own = files.own();
  // The configs come first, so that an unsupported model is refused before its weights are downloaded.
  PretrainedModel model{.architecture = read_architecture(files.file("config.json")),
                        .tokenizer = files.file("tokenizer.json")};
  if (files.has_adapter()) model.adapter = std::make_shared<const LoraAdapter>(own, model.architecture);
  model.resolved = {own.name(), own.commit()};
  Hasher hasher;
  hasher.add(files.holder_of("config.json").sha256("config.json"));
  Repository& base = files.base();
  std::vector<TensorFile> weights;
  for (const std::string& file : weight_files(base, blocks, unembeds, hub)) {
    if (std::filesystem::exists(model.weights.emplace_back(base.file(file))))
      weights.emplace_back(model.weights.back());
    hasher.add(base.sha256(file));
  }
  hasher.add(files.holder_of("tokenizer.json").sha256("tokenizer.json"));
  if (model.adapter) {
    if (weights.size() == model.weights.size())
      model.adapter->require_targets(weights, [&](std::string_view name) { return is_needed(name, blocks, unembeds); });
    model.architecture = model.adapter->architecture();
    hasher.add(model.adapter->sha256());
  }
  if (const TokenId bos = bos_of_model(files, model.architecture); bos != model.architecture.bos) {
    model.architecture.bos = bos;
    hasher.add(fmt::format("bos {}", bos));
  }
  model.sha256 = hasher.finish();
  return model;
}

Architecture locate_architecture(const ModelSettings& settings, const HubSettings& hub) {
  ModelFiles files = open_model(settings, hub);
  Architecture architecture = read_architecture(files.file("config.json"));
  if (files.has_adapter()) architecture = LoraAdapter(files.own(), architecture).architecture();
  architecture.bos = bos_of_model(files, architecture);
  return architecture;
}

Path locate_tokenizer(const ModelSettings& settings, const HubSettings& hub) {
  return open_model(settings, hub).file("tokenizer.json");
}

}  // namespace mechgraph
