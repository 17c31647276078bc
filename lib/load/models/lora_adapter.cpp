#include "load/models/lora_adapter.hpp"

#include <ATen/ops/linalg_vector_norm.h>

#include <regex>
#include <set>

#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "load/hub/model_files.hpp"

namespace mechgraph {
namespace {

constexpr std::string_view merge_advice = "Merge it with peft's merge_and_unload, and save that model";

/// Refuses an adapter by its config, and only then downloads its weights.
Path adapter_weights(Repository& repository) {
  const Path file = repository.file(adapter_config_file);
  const Json json = read_json(file);
  const JsonFields config(json, file);
  if (config.get<std::string>("peft_type") != "LORA")
    config.wrong_value("peft_type", fmt::format("only LORA is supported. {}", merge_advice));
  for (const char* key :
       {"alora_invocation_tokens", "arrow_config", "kasa_config", "layer_replication", "monteclora_config",
        "target_parameters", "trainable_token_indices", "use_bdlora", "use_qalora"}) {
    if (config.has(key) && config.at(key) != false && !config.at(key).empty())
      config.wrong_value(key, fmt::format("that variant of LoRA is not supported. {}", merge_advice));
  }
  // PiSSA, OLoRA, LoftQ and the like also change the base model, which their files do not record.
  const Json start = config.get<Json>("init_lora_weights", true);
  if (start.is_string() && start != "gaussian" && start != "eva" && start != "orthogonal")
    config.wrong_value("init_lora_weights", fmt::format("that variant of LoRA is not supported. {}", merge_advice));
  return repository.file(
      repository.first_of({"adapter_model.safetensors", "adapter_model.bin"}).value_or("adapter_model.safetensors"));
}

/// Without the modules that wrap the blocks, which differ with the class that was saved.
std::string bare_tensor_name(std::string_view name) {
  static const std::set<std::string_view> wrappers{"base_model", "model", "transformer", "gpt_neox", "language_model"};
  for (std::size_t dot = name.find('.'); dot != std::string_view::npos && wrappers.contains(name.substr(0, dot));
       dot = name.find('.'))
    name.remove_prefix(dot + 1);
  return std::string(name);
}

/// `lora_alpha`, unless a regular expression of `alpha_pattern` matches the end of the module's name.
double alpha_of(std::string module, const JsonFields& config) try {
  if (constexpr std::string_view wrapper = "base_model.model."; module.starts_with(wrapper))
    module.erase(0, wrapper.size());
  for (const auto& [pattern, alpha] : config.get<std::map<std::string, double>>("alpha_pattern", {})) {
    if (pattern.size() + module.size() > 4096) config.wrong_value("alpha_pattern", "that is too long");
    if (std::regex_match(module, std::regex(fmt::format("(.*\\.)?({})", pattern)))) return alpha;
  }
  return config.get("lora_alpha", 8.0);
} catch (const std::regex_error&) {
  config.wrong_value("alpha_pattern", "its keys must be regular expressions");
}

std::string embedding_name(const Architecture& model) {
  return family_of(model).names.token_embedding + ".weight";
}

std::string unembedding_name(const Architecture& model) {
  return family_of(model).names.unembedding + ".weight";
}

}  // namespace

LoraAdapter::LoraAdapter(Repository& repository, Architecture base)
    : file_(adapter_weights(repository)),
      architecture_(std::move(base)),
      was_tied_(architecture_.tied_unembedding),
      sha256_(repository.sha256(adapter_config_file) + repository.sha256(file_.path().filename())) {
  const Path file = repository.file(adapter_config_file);
  const Json json = read_json(file);
  const JsonFields config(json, file);
  for (const auto& tensor : file_.shapes()) add(tensor.first, config);
  if (changes_.empty()) bad_input("{} has no weights", path().string());
  for (const auto& [name, change] : changes_) {
    const bool is_whole = change.a.empty() ? change.magnitude.empty() && (change.b.empty() || name.ends_with(".bias"))
                                           : !change.b.empty();
    if (!is_whole) bad_input("{} has only one of lora_A and lora_B for {}", path().string(), name);
    if (change.is_embedding && !change.magnitude.empty())
      bad_input("{}: DoRA of an embedding is not supported. {}", path().string(), merge_advice);
  }
  // In training, what changed one of two tied matrices left the other as it was.
  const auto embedding = changes_.find(embedding_name(architecture_));
  const bool changes_unembedding = changes_.contains(unembedding_name(architecture_));
  if (embedding != changes_.end() || changes_unembedding) architecture_.tied_unembedding = false;
  // Whether peft then ties them depends on how the config spells the module.
  if (was_tied_ && (embedding != changes_.end()) != changes_unembedding && config.get("ensure_weight_tying", false))
    config.wrong_value("ensure_weight_tying",
                       fmt::format("the adapter holds only one of the tied matrices. {}", merge_advice));
  if (embedding == changes_.end() || embedding->second.replacement.empty()) return;
  if (const Shape& shape = file_.shape_of(embedding->second.replacement); !shape.empty())
    architecture_.vocabulary = shape.front();
}

void LoraAdapter::add(const std::string& key, const JsonFields& config) {
  const std::size_t lora = key.find(".lora_");
  const std::string module = key.substr(0, lora);
  std::string name = replace_all(bare_tensor_name(module), ".base_layer.", ".");
  // transformers 5 gives GPT-NeoX's unembedding the usual name, but its files keep the old one.
  if (name.starts_with("lm_head")) name = replace_all(name, "lm_head", family_of(architecture_).names.unembedding);
  if (lora == std::string::npos) {
    changes_[name].replacement = key;
    return;
  }
  const std::string part = key.substr(lora + 1);
  Change& change = changes_[name + (part == "lora_B.bias" ? ".bias" : ".weight")];
  if (part == "lora_A.weight" || part == "lora_embedding_A") {
    change.a = key;
    change.is_embedding = part == "lora_embedding_A";
  } else if (part == "lora_B.weight" || part == "lora_embedding_B" || part == "lora_B.bias") {
    change.b = key;
    const Shape shape = file_.shape_of(part == "lora_B.bias" ? module + ".lora_B.weight" : key);
    if (shape.size() != 2 || shape.back() < 1) bad_input("{}: {} is no matrix", path().string(), key);
    const auto rank = static_cast<double>(shape.back());
    change.scale = alpha_of(module, config) / (config.get("use_rslora", false) ? std::sqrt(rank) : rank);
  } else if (part == "lora_magnitude_vector" || part == "lora_magnitude_vector.weight") {
    change.magnitude = key;
  } else {
    bad_input("{} has a tensor {}, which is no part of LoRA or DoRA. {}", path().string(), key, merge_advice);
  }
}

void LoraAdapter::require_targets(const std::vector<TensorFile>& base,
                                  const std::function<bool(std::string_view)>& is_needed) const {
  std::set<std::string> names{unembedding_name(architecture_)};
  for (const TensorFile& file : base) {
    for (const auto& tensor : file.shapes()) names.insert(bare_tensor_name(tensor.first));
  }
  for (const auto& change : changes_) {
    if (names.contains(change.first) || !is_needed(change.first)) continue;
    bad_input("{} changes {}, which the weights in {} do not have. Is that its base model?", path().string(),
              change.first, base.front().path().parent_path().string());
  }
}

Tensor LoraAdapter::update(const Change& change, const Shape& shape, bool is_transposed) const {
  if (change.a.empty()) return file_.load(change.b, shape);
  if (shape.size() != 2) bad_input("{}: {} is for a tensor that is no matrix", path().string(), change.a);
  const Index rank = file_.shape_of(change.b).back();
  const Tensor product = file_.load(change.b, {shape[is_transposed ? 1 : 0], rank})
                             .mm(file_.load(change.a, {rank, shape[is_transposed ? 0 : 1]}));
  return is_transposed ? product.t() : product;
}

Tensor LoraAdapter::load(const StoredTensors& base, const std::string& name, const Shape& shape) const {
  const auto found = changes_.find(name);
  const Change change = found == changes_.end() ? Change() : found->second;
  const std::string stored =
      was_tied_ && name == unembedding_name(architecture_) ? embedding_name(architecture_) : name;
  Tensor tensor = change.replacement.empty() ? base.load(stored, shape) : file_.load(change.replacement, shape);
  if (change.b.empty()) return tensor;
  // Embeddings, and the Conv1D layers of GPT-2's blocks, are stored [inputs, outputs].
  const bool is_transposed = change.is_embedding || name.starts_with("h.");
  tensor.add_(update(change, shape, is_transposed), change.scale);
  if (change.magnitude.empty()) return tensor;
  const Tensor by_output = is_transposed ? tensor.t() : tensor;
  by_output.mul_(
      file_.load(change.magnitude, {by_output.size(0)}).div(at::linalg_vector_norm(by_output, 2, 1)).unsqueeze(1));
  return checked_floats(tensor, path(), change.magnitude);
}

StoredTensors merged_tensors(const std::shared_ptr<const LoraAdapter>& adapter, const StoredTensors& base) {
  return {base.has, [=](const std::string& name, const Shape& shape) { return adapter->load(base, name, shape); },
          [=](const std::string& name, const Shape& shape, const std::vector<Index>& rows) {
            return adapter->changes(name) ? adapter->load(base, name, shape).index_select(0, to_tensor(rows, {}))
                                          : base.load_rows(name, shape, rows);
          }};
}

}  // namespace mechgraph
