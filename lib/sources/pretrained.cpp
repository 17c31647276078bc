#include "sources/pretrained.hpp"

#include <map>
#include <set>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/strings.hpp"
#include "hub/repository.hpp"
#include "io/hash.hpp"
#include "io/json_parser.hpp"
#include "model/weights.hpp"
#include "sources/tensor_files.hpp"

namespace mechgraph {
namespace {

const std::map<std::string, std::string> hub_ids{
    {"gpt2", "openai-community/gpt2"},
    {"gpt2-small", "openai-community/gpt2"},
    {"gpt2-medium", "openai-community/gpt2-medium"},
    {"gpt2-large", "openai-community/gpt2-large"},
    {"gpt2-xl", "openai-community/gpt2-xl"},
    {"distilgpt2", "distilbert/distilgpt2"},
    {"mistral-7b", "mistralai/Mistral-7B-v0.1"},
};

Repository open_repository(const ModelSettings& settings, const HubSettings& hub) {
  std::string name = settings.name.empty() ? std::string(default_model) : settings.name;
  if (!std::filesystem::is_directory(name)) {
    if (hub_ids.contains(name)) name = hub_ids.at(name);
    for (const auto& [start, owner] : {std::pair{"pythia-", "EleutherAI/"}, {"gemma-", "google/"}, {"qwen", "Qwen/"}}) {
      if (name.starts_with(start) && name.find('/') == std::string::npos) name.insert(0, owner);
    }
  }
  return {name, settings.revision, hub};
}

/// A tensor's block is the number in its name. Of the others, the last norm and the unembedding come after all blocks.
/// Of a multimodal model, only the language model is read.
bool is_needed(std::string_view tensor, std::optional<Index> blocks, bool unembeds) {
  for (const std::string_view part : split(tensor, '.')) {
    if (part == "vision_tower" || part == "multi_modal_projector") return false;
  }
  if (!blocks) return true;
  for (const std::string_view part : split(tensor, '.')) {
    if (const std::optional<Index> layer = parse_integer(part)) return *layer < *blocks;
    if (part == "wte" || part == "wpe" || part == "embed_in" || part == "embed_tokens") return true;
  }
  return unembeds;
}

std::set<std::string> weight_files(Repository& repository, std::optional<Index> blocks, bool unembeds) {
  const std::optional<std::string> found = repository.first_of(
      {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"});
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
  const auto load = [files = std::vector<TensorFile>(weights.begin(), weights.end())](
                        const std::string& name, const std::string& prefixed, const Shape& shape) {
    for (const TensorFile& file : files) {
      for (const std::string& full :
           {prefixed, name, "language_model." + prefixed, "language_model." + name, "model.language_model." + name}) {
        if (file.shapes().contains(full)) return file.load(full, shape);
      }
    }
    bad_input("the weights in {} have no tensor named {}", files.front().path().parent_path().string(), name);
  };
  return std::make_shared<const Checkpoint>(load, architecture);
}

PretrainedModel locate_model(const ModelSettings& settings, const HubSettings& hub, std::optional<Index> blocks,
                             bool unembeds) {
  Repository repository = open_repository(settings, hub);
  // The config comes first, so that an unsupported model is refused before its weights are downloaded.
  PretrainedModel model{.architecture = read_architecture(repository.file("config.json")),
                        .tokenizer = repository.file("tokenizer.json")};
  model.resolved = {repository.name(), repository.commit()};
  Hasher hasher;
  hasher.add(repository.sha256("config.json"));
  for (const std::string& file : weight_files(repository, blocks, unembeds)) {
    model.weights.push_back(TensorFile(repository.file(file)).path());
    hasher.add(repository.sha256(file));
  }
  hasher.add(repository.sha256("tokenizer.json"));
  model.sha256 = hasher.finish();
  return model;
}

Architecture locate_architecture(const ModelSettings& settings, const HubSettings& hub) {
  return read_architecture(open_repository(settings, hub).file("config.json"));
}

Path locate_tokenizer(const ModelSettings& settings, const HubSettings& hub) {
  return open_repository(settings, hub).file("tokenizer.json");
}

std::string transformer_lens_name(const std::string& hub_id) {
  const auto found = std::ranges::find_if(hub_ids, [&](const auto& entry) { return entry.second == hub_id; });
  return found == hub_ids.end() ? hub_id : found->first;
}

}  // namespace mechgraph
