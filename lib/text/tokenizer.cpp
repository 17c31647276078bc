#include "text/tokenizer.hpp"

#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace mechgraph {
namespace {

/// GPT-2's rule for words. PCRE2's \s would also take U+180E, which the reference does not count as white space.
constexpr const char* word_expression = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+)"
                                        R"(|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+)";

constexpr TokenId no_token = -1;

/// The file spells each byte as a printable character: itself if it is one, else the next free one from U+0100.
std::array<std::string, 256> byte_spellings() {
  std::array<std::string, 256> spellings;
  char32_t next_free = 0x100;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    spellings[byte] = encode_code_point(printable ? byte : next_free++);
  }
  return spellings;
}

std::string bytes_of(const std::string& spelling, const std::unordered_map<std::string, char>& byte_of) {
  std::string bytes;
  for (std::size_t at = 0; at < spelling.size();) {
    const std::size_t length = static_cast<unsigned char>(spelling[at]) < 0x80 ? 1 : 2;
    const auto found = byte_of.find(spelling.substr(at, length));
    if (found == byte_of.end()) return spelling;  // an added token, which is spelled as itself
    bytes += found->second;
    at += length;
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

std::string to_nfc(std::string_view text) {
  utf8proc_uint8_t* result = nullptr;
  const auto length = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &result,
                                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(result, std::free);
  if (length < 0) fail("cannot normalise the text: {}", utf8proc_errmsg(length));
  return {result, result + length};
}

void require_unset(const JsonFields& fields, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (fields.has(key) && fields.at(key) != false && fields.at(key) != Json("") && fields.at(key) != 0) {
      fields.wrong_value(key, "that is not supported");
    }
  }
}

}  // namespace

Tokenizer::Tokenizer(const Path& tokenizer_json, Index model_vocabulary) : word_pattern_(word_expression) {
  const Json json = read_json(tokenizer_json);
  const JsonFields file(json, tokenizer_json.string());

  if (file.has("normalizer")) {
    const JsonFields normalizer = file.object("normalizer");
    if (normalizer.get<std::string>("type") != "NFC") normalizer.wrong_value("type", "only NFC is supported");
    normalize_nfc_ = true;
  }
  const JsonFields words = file.object("pre_tokenizer");
  if (words.get<std::string>("type") != "ByteLevel") words.wrong_value("type", "only ByteLevel is supported");
  if (!words.get("use_regex", true)) words.wrong_value("use_regex", "that is not supported");
  add_prefix_space_ = words.get("add_prefix_space", false);

  read_model(file.object("model"));
  read_added_tokens(file);
  if (size() > model_vocabulary)
    bad_input("{} has {} tokens, but the model has only {}", file.where(), size(), model_vocabulary);
}

void Tokenizer::read_model(const JsonFields& model) {
  if (model.get<std::string>("type", "BPE") != "BPE") model.wrong_value("type", "only BPE is supported");
  require_unset(model,
                {"dropout", "byte_fallback", "ignore_merges", "continuing_subword_prefix", "end_of_word_suffix"});

  const auto ids = model.get<std::unordered_map<std::string, Index>>("vocab");
  const auto id_of = [&](const std::string& spelling) {
    const auto found = ids.find(spelling);
    return found == ids.end() ? no_token : static_cast<TokenId>(found->second);
  };
  const std::array<std::string, 256> spellings = byte_spellings();
  std::unordered_map<std::string, char> byte_of;
  for (int byte = 0; byte < 256; ++byte) {
    byte_of[spellings[byte]] = static_cast<char>(byte);
    byte_tokens_[byte] = id_of(spellings[byte]);
  }
  for (const auto& [spelling, id] : ids) set_token(id, bytes_of(spelling, byte_of), model);

  for (const Json& merge : model.at("merges")) {
    const std::vector<std::string> halves = merge_halves(merge);
    if (halves.size() != 2 || std::min({id_of(halves[0]), id_of(halves[1]), id_of(halves[0] + halves[1])}) < 0) {
      bad_input("{}: the merge {} does not fit the vocabulary", model.where(), merge.dump());
    }
    merges_.add(id_of(halves[0]), id_of(halves[1]), id_of(halves[0] + halves[1]));
  }
}

void Tokenizer::read_added_tokens(const JsonFields& file) {
  std::vector<std::string> literals;
  for (const Json& entry : file.get<Json>("added_tokens", Json::array())) {
    const JsonFields token(entry, file.where() + ", added_tokens");
    const auto content = token.get<std::string>("content");
    const auto id = token.get<Index>("id");
    set_token(id, content, token);
    if (token.get("special", false)) continue;
    require_unset(token, {"single_word", "lstrip", "rstrip"});
    added_tokens_[content] = static_cast<TokenId>(id);
    literals.push_back(content);
  }
  if (literals.empty()) return;
  // The longest that fits wins.
  std::ranges::sort(literals, std::greater{}, &std::string::size);
  for (std::string& literal : literals) literal = "\\Q" + replace_all(literal, "\\E", R"(\E\\E\Q)") + "\\E";
  added_pattern_.emplace(fmt::to_string(fmt::join(literals, "|")));
}

void Tokenizer::set_token(Index id, std::string bytes, const JsonFields& source) {
  if (id < 0 || id >= max_vocabulary) {
    bad_input("{}: a token has the id {}, but ids must be from 0 to {}", source.where(), id, max_vocabulary - 1);
  }
  if (id >= size()) token_bytes_.resize(id + 1);
  token_bytes_[id] = std::move(bytes);
}

void Tokenizer::encode_words(std::string_view text, std::vector<TokenId>& tokens) const {
  std::string spaced;
  if (add_prefix_space_ && !text.empty() && !text.starts_with(' ')) text = spaced.append(" ").append(text);
  std::vector<TokenId> word;
  word_pattern_.split(text, [&](std::string_view piece, bool /*matched*/) {
    word.clear();
    for (const unsigned char byte : piece) {
      // The reference too drops a byte that the vocabulary lacks.
      if (byte_tokens_[byte] != no_token) word.push_back(byte_tokens_[byte]);
    }
    merges_.apply(word);
    tokens.insert(tokens.end(), word.begin(), word.end());
  });
}

std::vector<TokenId> Tokenizer::encode(std::string_view text) const {
  std::string normalized;
  if (normalize_nfc_) text = normalized = to_nfc(text);
  std::vector<TokenId> tokens;
  if (!added_pattern_) {
    encode_words(text, tokens);
    return tokens;
  }
  added_pattern_->split(text, [&](std::string_view piece, bool matched) {
    if (matched) {
      tokens.push_back(added_tokens_.at(std::string(piece)));
    } else {
      encode_words(piece, tokens);
    }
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
  // NFC shrinks text by less than four times.
  return normalize_nfc_ ? 4 * longest : longest;
}

}  // namespace mechgraph
