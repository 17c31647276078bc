#include "load/corpus/corpus_model.hpp"

#include <ranges>

#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

DocumentOptions document_options(const CorpusModel& model, const CorpusSettings& settings) {
  const auto chat_template =
      [model, is_literal = settings.special_tokens == "literal",
       loaded = std::make_shared<std::optional<ChatTemplate>>()](std::string_view where) -> const ChatTemplate& {
    if (is_literal)
      bad_input("{} is a chat, whose turn markers must be parsed. Leave out --corpus.special-tokens", where);
    if (!*loaded) *loaded = model.tokenizer_config().chat_template(where);
    return loaded->value();
  };
  return {.text_field = settings.text_field,
          .vocabulary = model.tokenizer->size(),
          .token_type = settings.token_type,
          .markers = Markers(*model.tokenizer, model.bos),
          .chat_template = chat_template,
          .label_fields = settings.label_fields,
          .skips_bad_chats = settings.bad_chats == "skip"};
}

/// In the chats of Llama 2, Mistral and Zephyr, </s> ends only a turn.
bool ends_turns_like_texts(std::string_view text) {
  return text.find("[/INST]") != std::string_view::npos || text.find("<|assistant|>") != std::string_view::npos;
}

}  // namespace

std::set<TokenId> CorpusModel::named_special_ids() const {
  const Markers markers(*tokenizer, bos);
  std::set<TokenId> ids;
  if (bos) ids.insert(*bos);
  const std::map<std::string, std::string> named = tokenizer_config().named_tokens;
  for (const auto& [text, id] : tokenizer->special_tokens()) {
    const bool is_named = std::ranges::count(std::views::values(named), text) > 0;
    // GPT-2's config names none, and leaves them to the defaults of its class.
    if (named.empty() ? markers.is_end(id) : is_named) ids.insert(id);
  }
  return ids;
}

std::set<TokenId> CorpusModel::end_ids() const {
  const Markers markers(*tokenizer, bos);
  std::map<std::string, std::string> named = tokenizer_config().named_tokens;
  std::set<TokenId> ids;
  for (const auto& [text, id] : tokenizer->special_tokens()) {
    if (markers.is_end(id) || text == named["eos_token"]) ids.insert(id);
  }
  if (const std::optional<Path> file = ModelFiles(name, revision, hub).find("generation_config.json")) {
    const Json json = read_json(*file);
    const JsonFields config(json, *file);
    if (!config.has("eos_token_id")) return ids;
    ids.merge(config.at("eos_token_id").is_array() ? config.get<std::set<TokenId>>("eos_token_id")
                                                   : std::set{config.get<TokenId>("eos_token_id")});
  }
  return ids;
}

DocumentTokenizer::DocumentTokenizer(const CorpusModel& model, const CorpusSettings& settings)
    : tokenizer_(model.tokenizer),
      prepends_bos_(model.prepends_bos),
      special_(settings.special_tokens == "literal" ? SpecialTokens::literal : SpecialTokens::parse),
      options_(std::make_shared<const DocumentOptions>(document_options(model, settings))) {}

void DocumentTokenizer::append(std::span<const TokenId> ids, Ragged<TokenId>& documents) const {
  const bool drops_bos = prepends_bos_ && !ids.empty() && ids.front() == options_->markers.start();
  documents.push_back_in_pieces(ids.subspan(drops_bos ? 1 : 0), max_document_tokens);
}

void DocumentTokenizer::operator()(const CorpusDocument& document, Ragged<TokenId>& documents) const {
  using Kind = CorpusDocument::Kind;
  const std::vector<TokenId> ids = document.ids.empty() ? tokenizer_->encode(document.text, special_) : document.ids;
  const bool is_parted = document.kind == Kind::stream || (document.kind == Kind::text && has_markers(document) &&
                                                           !ends_turns_like_texts(document.text));
  if (!is_parted) {
    append(ids, documents);
    return;
  }
  const Ragged<TokenId> pieces = options_->markers.split(ids);
  for (Index i = 0; i < pieces.rows(); ++i) append(pieces[i], documents);
}

bool DocumentTokenizer::has_markers(const CorpusDocument& document) const {
  if (document.ids.empty()) return special_ == SpecialTokens::parse && tokenizer_->has_special(document.text);
  const Markers& markers = options_->markers;
  for (std::size_t at = 0; at < document.ids.size(); ++at) {
    const bool is_dropped = prepends_bos_ && document.ids[at] == markers.start() &&
                            (at == 0 || document.kind == CorpusDocument::Kind::stream);
    if (!is_dropped && markers.is_special(document.ids[at])) return true;
  }
  return false;
}

}  // namespace mechgraph
