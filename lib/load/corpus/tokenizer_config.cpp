#include "load/corpus/tokenizer_config.hpp"

#include "io/json_parser.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// The default chat template. A config may have several, each with a name.
std::string default_template(const JsonFields& config) {
  if (!config.has("chat_template")) return "";
  if (!config.at("chat_template").is_array()) return config.get<std::string>("chat_template");
  for (const Json& entry : config.at("chat_template")) {
    const JsonFields named(entry, config.where());
    if (named.at("name") == "default") return named.get<std::string>("template");
  }
  return "";
}

}  // namespace

TokenizerConfig::TokenizerConfig(ModelFiles model)
    : origin_(model.own().name()), advice_if_offline_(model.own().advice_if_offline()) {
  if (const std::optional<Path> file = model.find("tokenizer_config.json")) {
    const Json json = read_json(*file);
    const JsonFields config(json, *file);
    named_tokens = tokens_named_in(config);
    jinja_ = default_template(config);
    if (!jinja_.empty()) origin_ = *file;
  }
  // An adapter that has a tokenizer of its own has its own template too.
  Repository& holder =
      model.holder_of(model.own().is_here("chat_template.jinja") ? "chat_template.jinja" : "tokenizer_config.json");
  if (const std::optional<std::string> name = holder.first_of({"chat_template.jinja"})) {
    origin_ = holder.file(*name);
    jinja_ = read_text_file(origin_);
  }
}

ChatTemplate TokenizerConfig::chat_template(std::string_view where) const {
  if (jinja_.empty()) {
    bad_input(
        "{} is a chat, but {} has no chat template. Use the model's instruction-tuned version, or give the chats as "
        "text{}",
        where, origin_, advice_if_offline_);
  }
  return {jinja_, named_tokens, origin_};
}

}  // namespace mechgraph
