#include "load/models/tokenizer_bos.hpp"

#include "base/files.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

/// A tokenizer.json without its vocabulary, which `tokenizers` writes last, and which takes up to a second to parse.
Json head_of_tokenizer(const Path& file) {
  const std::string text = read_file(file);
  const std::size_t model = text.find("\"model\":");
  const bool is_last =
      model != std::string::npos && text.find("\"added_tokens\":") < model && text.find("\"post_processor\":") < model;
  const Json head = is_last ? Json::parse(text.substr(0, model) + "\"model\": null}", nullptr, false) : Json();
  return head.is_object() ? head : read_json(file);
}

/// The text of the special token that a post-processor puts first. Null if there is none.
Json leading_token(const Json& step) {
  if (step.contains("processors")) {
    for (const Json& inner : step["processors"]) {
      if (Json token = leading_token(inner); !token.is_null()) return token;
    }
  }
  const Json::json_pointer first("/single/0/SpecialToken/id");
  return step.contains(first) ? step[first] : Json();
}

/// `named` is the token's text, if tokenizer_config.json has one.
std::optional<Index> bos_in(const Path& file, const std::string& named) {
  const Json head = head_of_tokenizer(file);
  const JsonFields tokenizer(head, file);
  const Json text = named.empty() ? leading_token(tokenizer.get<Json>("post_processor", {})) : Json(named);
  for (const Json& entry : tokenizer.get<Json>("added_tokens", {})) {
    const JsonFields token(entry, tokenizer.where());
    if (token.at("content") == text) return token.get<Index>("id");
  }
  return std::nullopt;
}

}  // namespace

TokenId bos_of_model(ModelFiles& files, const Architecture& config) {
  const std::optional<Path> tokenizer = files.find("tokenizer.json");
  if (!tokenizer) return config.bos;
  std::string named;
  if (const std::optional<Path> file = files.find("tokenizer_config.json")) {
    const Json json = read_json(*file);
    named = tokens_named_in({json, *file})["bos_token"];
  }
  // Cached, since each dictionary of a set asks for the BOS.
  static std::map<std::tuple<Path, std::uintmax_t, std::filesystem::file_time_type, std::string>, std::optional<Index>>
      known;
  const std::tuple key(*tokenizer, file_size(*tokenizer), last_write_time(*tokenizer), named);
  if (!known.contains(key)) known[key] = bos_in(*tokenizer, named);
  const Index bos = known[key].value_or(config.bos);
  if (bos < 0 || bos >= config.vocabulary)
    bad_input("{}: BOS has the id {}, but the model has only {} tokens", tokenizer->string(), bos, config.vocabulary);
  return static_cast<TokenId>(bos);
}

}  // namespace mechgraph
