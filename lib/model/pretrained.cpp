#include "model/pretrained.hpp"

#include <map>

#include "base/hash.hpp"
#include "hub/repository.hpp"
#include "hub/safetensors.hpp"

namespace mechgraph {
namespace {

const std::map<std::string, std::string> hub_ids{
    {"gpt2", "openai-community/gpt2"},
    {"gpt2-small", "openai-community/gpt2"},
    {"gpt2-medium", "openai-community/gpt2-medium"},
    {"gpt2-large", "openai-community/gpt2-large"},
    {"gpt2-xl", "openai-community/gpt2-xl"},
    {"distilgpt2", "distilbert/distilgpt2"},
};

Repository open_repository(const ModelSettings& settings, const HubSettings& hub) {
  std::string name = settings.name.empty() ? std::string(default_model) : settings.name;
  if (!std::filesystem::is_directory(name)) {
    if (hub_ids.contains(name)) name = hub_ids.at(name);
    if (name.starts_with("pythia-")) name = "EleutherAI/" + name;
  }
  return {name, settings.revision, hub};
}

}  // namespace

Options ModelSettings::options() {
  return {
      source_option("model.name", name, "a hub id or a folder; by default the dictionary's model, else GPT-2 small"),
      text_option("model.revision", revision, "its branch, tag or commit")};
}

PretrainedModel locate_model(const ModelSettings& settings, const HubSettings& hub) {
  Repository repository = open_repository(settings, hub);
  // The config comes first, so that an unsupported model is refused before its weights are downloaded.
  PretrainedModel model{.architecture = read_architecture(repository.file("config.json")),
                        .weights = repository.file("model.safetensors"),
                        .tokenizer = repository.file("tokenizer.json")};
  model.resolved = {repository.name(), repository.commit()};
  const SafetensorsFile checked(model.weights);
  Hasher hasher;
  for (const char* file : {"config.json", "model.safetensors", "tokenizer.json"}) hasher.add(repository.sha256(file));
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
