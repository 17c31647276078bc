#include "load/text/tokenizer.hpp"

#include <algorithm>
#include <bit>

#include "base/json.hpp"
#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// A byte-level file spells each byte as a printable character: itself if it is one, else the next free one from
/// U+0100.
std::unordered_map<std::string, char> bytes_by_spelling() {
  std::unordered_map<std::string, char> bytes;
  char32_t next_free = 0x100;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    bytes[encode_code_point(printable ? byte : next_free++)] = static_cast<char>(byte);
  }
  return bytes;
}

/// The length of the character that starts with this byte.
std::size_t character_bytes(char first) {
  return std::max(std::countl_one(static_cast<unsigned char>(first)), 1);
}

/// None for an added token that is spelled as itself.
std::optional<std::string> bytes_of(const std::string& spelling) {
  static const std::unordered_map<std::string, char> byte_of = bytes_by_spelling();
  std::string bytes;
  for (std::size_t at = 0; at < spelling.size(); at += character_bytes(spelling[at])) {
    const auto found = byte_of.find(spelling.substr(at, character_bytes(spelling[at])));
    if (found == byte_of.end()) return std::nullopt;
    bytes += found->second;
  }
  return bytes;
}

/// A merge is written as "left right", or as a pair.
std::vector<std::string> merge_halves(const Json& merge) {
  if (merge.is_string()) {
    const std::vector<std::string_view> halves = split(merge.get_ref<const std::string&>(), ' ');
    return {halves.begin(), halves.end()};
  }
  const bool strings = merge.is_array() && std::ranges::all_of(merge, &Json::is_string);
  return strings ? merge.get<std::vector<std::string>>() : std::vector<std::string>{};
}

/// `step` is a post-processor.
bool starts_with_special_token(const Json& step) {
  if (step.contains("processors")) return std::ranges::any_of(step["processors"], starts_with_special_token);
  return step.contains("/single/0/SpecialToken"_json_pointer);
}

void require_unset(const JsonFields& fields, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (fields.has(key) && fields.at(key) != false && fields.at(key) != Json("") && fields.at(key) != 0) {
      fields.wrong_value(key, "that is not supported");
    }
  }
}

}  // namespace

Tokenizer::Tokenizer(const Path& tokenizer_json, Index model_vocabulary)
    : Tokenizer(JsonFields(read_json(tokenizer_json), tokenizer_json.string()), model_vocabulary) {}

Tokenizer::Tokenizer(const JsonFields& file, Index model_vocabulary) {
  if (file.has("normalizer")) normalizer_ = Normalizer(file.object("normalizer"));
  if (file.has("pre_tokenizer")) pre_tokenizer_ = PreTokenizer(file.object("pre_tokenizer"));
  read_model(file.object("model"));
  read_merges(file.object("model"));
  read_added_tokens(file, model_vocabulary);
  adds_bos_ = file.has("post_processor") && starts_with_special_token(file.at("post_processor"));
  if (size() > model_vocabulary)
    bad_input("{} has {} tokens, but the model has only {}", file.where(), size(), model_vocabulary);
}

TokenId Tokenizer::id_of(const std::string& word) const {
  const auto found = ids_.find(word);
  return found == ids_.end() ? no_token : found->second;
}

void Tokenizer::read_model(const JsonFields& model) {
  if (model.get<std::string>("type", "BPE") != "BPE") model.wrong_value("type", "only BPE is supported");
  require_unset(model, {"dropout", "continuing_subword_prefix", "end_of_word_suffix"});
  const bool is_byte_level = pre_tokenizer_.is_byte_level();
  for (const auto& [spelling, id] : model.get<std::unordered_map<std::string, Index>>("vocab")) {
    set_token(id, is_byte_level ? bytes_of(spelling).value_or(spelling) : replace_all(spelling, space_mark, " "),
              model);
    if (!is_byte_level || bytes_of(spelling))
      ids_[is_byte_level ? token_bytes_[id] : spelling] = static_cast<TokenId>(id);
  }
  byte_tokens_.fill(no_token);
  for (int byte = 0; byte < 256 && (is_byte_level || model.get("byte_fallback", false)); ++byte) {
    const std::string text(1, static_cast<char>(byte));
    byte_tokens_[byte] = id_of(is_byte_level ? text : fmt::format("<0x{:02X}>", byte));
    if (byte_tokens_[byte] != no_token) token_bytes_[byte_tokens_[byte]] = text;
  }
  if (model.has("unk_token")) unknown_ = id_of(model.get<std::string>("unk_token"));
  fuses_unknown_ = model.get("fuse_unk", false);
  prefers_whole_words_ = model.get("ignore_merges", false);
}

void Tokenizer::read_merges(const JsonFields& model) {
  const auto id_of_spelling = [&](const std::string& spelling) {
    return id_of(pre_tokenizer_.is_byte_level() ? bytes_of(spelling).value_or("") : spelling);
  };
  // Without a token of its own, the mark may fuse with an unknown character before it.
  joins_space_.fill(id_of(std::string(space_mark)) == no_token);
  for (const Json& merge : model.at("merges")) {
    const std::vector<std::string> halves = merge_halves(merge);
    std::array<TokenId, 3> ids{no_token};
    if (halves.size() == 2 && !halves[0].empty()) {
      ids = {id_of_spelling(halves[0]), id_of_spelling(halves[1]), id_of_spelling(halves[0] + halves[1])};
    }
    if (std::ranges::min(ids) < 0)
      bad_input("{}: the merge {} does not fit the vocabulary", model.where(), merge.dump());
    merges_.add(ids[0], ids[1], ids[2]);
    if (!halves[1].starts_with(space_mark)) continue;
    for (const char last : {halves[0].back(), token_bytes_[ids[0]].back()}) {
      joins_space_[static_cast<unsigned char>(last)] = true;
    }
  }
}

void Tokenizer::read_added_tokens(const JsonFields& file, Index model_vocabulary) {
  for (const Json& entry : file.get<Json>("added_tokens", Json::array())) {
    const JsonFields token(entry, file.where() + ", added_tokens");
    const auto content = token.get<std::string>("content");
    const auto id = token.get<Index>("id");
    // The tokenizer of Gemma 3 has one for images, for which its text models have no embedding.
    if (id == model_vocabulary && token.get("special", false)) continue;
    set_token(id, pre_tokenizer_.is_byte_level() ? content : replace_all(content, space_mark, " "), token);
    require_unset(token, {"single_word"});
    const AddedToken added{static_cast<TokenId>(id), token.get("special", false), token.get("lstrip", false),
                           token.get("rstrip", false)};
    if (added.is_special) special_tokens_[content] = added.id;
    if (token.get("normalized", !added.is_special)) {
      normalized_tokens_.add(normalizer_(content, PiecePlace::first), added);
    } else {
      raw_tokens_.add(content, added);
    }
  }
}

void Tokenizer::set_token(Index id, std::string bytes, const JsonFields& source) {
  if (id < 0 || id >= max_vocabulary) {
    bad_input("{}: a token has the id {}, but ids must be from 0 to {}", source.where(), id, max_vocabulary - 1);
  }
  if (id >= size()) token_bytes_.resize(id + 1);
  token_bytes_[id] = std::move(bytes);
}

void Tokenizer::add_character(const std::string& character, std::vector<TokenId>& symbols) const {
  const auto byte_token = [&](unsigned char byte) { return byte_tokens_[byte]; };
  if (const TokenId id = id_of(character); id != no_token) {
    symbols.push_back(id);
  } else if (std::ranges::count(character, no_token, byte_token) == 0) {
    std::ranges::transform(character, std::back_inserter(symbols), byte_token);
  } else if (unknown_ != no_token && (!fuses_unknown_ || symbols.empty() || symbols.back() != unknown_)) {
    symbols.push_back(unknown_);
  }
}

void Tokenizer::encode_word(std::string_view word, std::vector<TokenId>& symbols, std::vector<TokenId>& tokens) const {
  if (const TokenId whole = prefers_whole_words_ ? id_of(std::string(word)) : no_token; whole != no_token) {
    tokens.push_back(whole);
    return;
  }
  const auto merge = [&] {
    merges_.apply(symbols);
    tokens.insert(tokens.end(), symbols.begin(), symbols.end());
    symbols.clear();
  };
  if (pre_tokenizer_.is_byte_level()) {
    // The reference too drops a byte that the vocabulary lacks.
    for (const unsigned char byte : word) {
      if (byte_tokens_[byte] != no_token) symbols.push_back(byte_tokens_[byte]);
    }
  } else {
    for (std::size_t at = 0; at < word.size(); at += character_bytes(word[at])) {
      const std::string character(word.substr(at, character_bytes(word[at])));
      if (character == space_mark && at > 0 && !joins_space_[static_cast<unsigned char>(word[at - 1])]) merge();
      add_character(character, symbols);
    }
  }
  merge();
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, SpecialTokens special, PiecePlace place) const {
  std::vector<TokenId> tokens;
  std::vector<TokenId> symbols;
  const auto current_place = [&] { return tokens.empty() ? place : PiecePlace::later; };
  raw_tokens_.split(text, special, tokens, [&](std::string_view raw) {
    normalized_tokens_.split(normalizer_(raw, current_place()), special, tokens, [&](std::string_view piece) {
      pre_tokenizer_(piece, current_place(), [&](std::string_view word) { encode_word(word, symbols, tokens); });
    });
  });
  return tokens;
}

std::string Tokenizer::decode(std::span<const TokenId> tokens) const {
  std::string bytes;
  for (const TokenId token : tokens) bytes += token_bytes_.at(token);
  return bytes;
}

std::vector<std::string> Tokenizer::vocabulary() const {
  std::vector<std::string> texts(token_bytes_.size());
  std::ranges::transform(token_bytes_, texts.begin(), escape_invalid_bytes);
  return texts;
}

Index Tokenizer::max_token_bytes() const {
  Index longest = 1;
  for (const std::string& bytes : token_bytes_) longest = std::max<Index>(longest, std::ssize(bytes));
  return normalizer_.max_shrinking() * longest;
}

}  // namespace mechgraph
