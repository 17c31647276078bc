#include "load/hub/model_files.hpp"

#include "io/json_parser.hpp"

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

/// The hub is asked only for a model that is new to the cache, so that a known one needs no network.
bool holds_adapter(Repository& model, const HubSettings& hub) {
  if (model.is_here(adapter_config_file)) return true;
  if (model.is_here("config.json") && !hub.refresh) return false;
  // If the repository is gated, the refusal then names a file that every model has.
  model.first_of({"config.json"});
  return model.first_of({adapter_config_file}).has_value();
}

}  // namespace

std::string hub_id_of_model(std::string name) {
  if (std::filesystem::is_directory(name)) return name;
  if (hub_ids.contains(name)) return hub_ids.at(name);
  for (const auto& [start, owner] : {std::pair{"pythia-", "EleutherAI/"}, {"gemma-", "google/"}, {"qwen", "Qwen/"}}) {
    if (name.starts_with(start) && name.find('/') == std::string::npos) name.insert(0, owner);
  }
  return name;
}

std::string transformer_lens_name(const std::string& hub_id) {
  const auto found = std::ranges::find_if(hub_ids, [&](const auto& entry) { return entry.second == hub_id; });
  return found == hub_ids.end() ? hub_id : found->first;
}

ModelFiles::ModelFiles(const std::string& name, const std::string& revision, const HubSettings& hub)
    : hub_(hub),
      own_(hub_id_of_model(name), revision, hub),
      has_adapter_(holds_adapter(own_, hub)),
      is_complete_(!has_adapter_ || (own_.first_of({"config.json"}) && first_weights_file(own_))) {}

Repository& ModelFiles::base() {
  if (is_complete_) return own_;
  if (base_) return *base_;
  const Path file = own_.file(adapter_config_file);
  const Json json = read_json(file);
  const JsonFields config(json, file);
  const auto name = config.get<std::string>("base_model_name_or_path");
  try {
    Repository base(hub_id_of_model(name), config.get<std::string>("revision", ""), hub_);
    if (holds_adapter(base, hub_)) bad_input("it has an adapter too. Merge that one with peft's merge_and_unload");
    base.file("config.json");
    return base_.emplace(std::move(base));
  } catch (const InputError& error) {
    bad_input("{} names the base model {:?}, which cannot be used: {}", file.string(), name, error.what());
  }
}

std::optional<Path> ModelFiles::find(const std::string& name) {
  Repository& holder = holder_of(name);
  return holder.first_of({name}) ? std::optional(holder.file(name)) : std::nullopt;
}

std::optional<std::string> first_weights_file(Repository& model) {
  return model.first_of(
      {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"});
}

std::map<std::string, std::string> tokens_named_in(const JsonFields& tokenizer_config) {
  std::map<std::string, std::string> tokens;
  for (const char* key : {"bos_token", "eos_token", "pad_token", "sep_token"}) {
    if (!tokenizer_config.has(key)) continue;
    tokens[key] = tokenizer_config.at(key).is_object() ? tokenizer_config.object(key).get<std::string>("content")
                                                       : tokenizer_config.get<std::string>(key);
  }
  return tokens;
}

}  // namespace mechgraph
