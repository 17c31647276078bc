#include "load/corpus/corpus_settings.hpp"

#include <fmt/ranges.h>
#include <fmt/std.h>

#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "load/text/synthetic.hpp"
#include "load/text/token_names.hpp"

namespace mechgraph {
namespace {

/// Unset, it has no value, as the other sources of text have none. So it is in no other corpus's config or fingerprint.
Option sample_option(std::optional<Index>& tokens) {
  Option option = integer_option("corpus.sample", tokens, 1, Index{1} << 28, "none",
                                 "or this many tokens that the model writes itself");
  option.values = [&tokens, if_set = option.values] { return tokens ? if_set() : std::vector<std::string>(); };
  return option;
}

}  // namespace

Options CorpusSettings::options() {
  return {
      paths_option(
          "corpus.path", paths,
          "a file of text, JSON, CSV, Parquet, Arrow or ids; a folder; a pattern; or hf://datasets/OWNER/NAME"),
      choice_option("corpus.synthetic", synthetic, SyntheticText::names(),
                    fmt::format("a generated corpus instead: {}", fmt::join(SyntheticText::names(), ", "))),
      sample_option(sampled_tokens),
      text_option(
          "corpus.text-field", text_field,
          "the field or column with the documents, such as page.body or title+body; auto knows the usual layouts"),
      texts_option("corpus.label-field", label_fields,
                   "a field or column that labels each document, such as source or lang; the file's name always does"),
      choice_option("corpus.token-type", token_type, {"uint16", "uint32", "int32", "int64", "text"},
                    "how files of bare ids store them: uint16, uint32, int32 or int64 in a .bin, or text"),
      choice_option("corpus.special-tokens", special_tokens, {"parse", "literal"},
                    "literal spells out markers such as <|endoftext|>; by default they are parsed into their ids"),
      choice_option(
          "corpus.bad-chats", bad_chats, {"refuse", "skip"},
          "skip leaves out and counts chats that the template cannot write; by default one refuses the corpus"),
      texts_option("corpus.mask-token", mask_tokens,
                   "a token or an id at which no feature is read, though the model sees it; or all-special"),
      flag_option("corpus.check", checks_ids, "false goes on with token ids that seem to be another model's"),
      integer_option("corpus.max-tokens", max_tokens, 1, max_corpus_tokens, "all",
                     "keep only this many tokens from the start; all of mixed is 78,749, and of python 600 snippets"),
      integer_option("corpus.seed", seed, 0, std::numeric_limits<Index>::max(),
                     "seed of a synthetic or sampled corpus"),
  };
}

void CorpusSettings::check() const {
  if (!is_given())
    bad_input("no corpus is given. Use --corpus.path FILE, --corpus.sample TOKENS or --corpus.synthetic mixed");
  if (!paths.empty() && !synthetic.empty()) bad_input("give --corpus.path or --corpus.synthetic, not both");
  if (sampled_tokens && (!paths.empty() || !synthetic.empty()))
    bad_input("give --corpus.sample or another corpus, not both");
  if (sampled_tokens && !label_fields.empty())
    bad_input("a sampled corpus has no fields. Leave out --corpus.label-field");
  if (std::ssize(label_fields) > max_label_fields)
    bad_input("corpus.label-field is given {} times, and the limit is {}", label_fields.size(), max_label_fields);
  if (std::set(label_fields.begin(), label_fields.end()).size() < label_fields.size())
    bad_input("corpus.label-field names a field twice: {}", label_fields);
  if (!synthetic.empty() && !label_fields.empty() && label_fields != std::vector<std::string>{register_field})
    bad_input("a synthetic corpus has one label, {}. Leave out --corpus.label-field", register_field);
}

std::string CorpusSettings::description() const {
  if (sampled_tokens) return fmt::format("the model's own text, seed {}", seed);
  if (!synthetic.empty()) return fmt::format("the synthetic corpus {}, seed {}", synthetic, seed);
  return paths.size() <= 3 ? fmt::to_string(fmt::join(paths, ", "))
                           : fmt::format("{} and {} more", paths.front(), paths.size() - 1);
}

std::set<TokenId> CorpusSettings::masked_ids(const Tokenizer& tokenizer) const {
  std::set<TokenId> ids;
  for (const std::string& name : mask_tokens) {
    if (name == "all-special") {
      for (const auto& special : tokenizer.special_tokens()) ids.insert(special.second);
    } else if (const std::optional<Index> id = name.starts_with(' ') ? std::nullopt : parse_integer(name)) {
      ids.insert(checked_id(*id, tokenizer.size(), "corpus.mask-token"));
    } else if (const std::vector<TokenId> tokens = tokenizer.encode_continuation(name); tokens.size() == 1) {
      ids.insert(tokens.front());
    } else {
      ids.insert(TokenNames(tokenizer.vocabulary(), tokenizer.size()).require(name, "corpus.mask-token"));
    }
  }
  return ids;
}

Index write_synthetic_corpus(const CorpusSettings& settings, const Tokenizer& tokenizer, const Target& out) {
  const SyntheticText corpus(settings.synthetic, settings.seed);
  const Index wanted = settings.max_tokens.value_or(corpus.default_tokens(tokenizer));

  AtomicFile file(out);
  std::ofstream stream(file.temporary(), std::ios::binary);
  Progress progress("corpus", "tokens", wanted);
  Index count = 0;
  for (Index tokens = 0; tokens < wanted && stream; ++count) {
    const SyntheticText::CorpusDocument document = corpus.document(count);
    stream << Json{{settings.text_field == automatic_field ? "text" : settings.text_field, document.text},
                   {register_field, document.register_name}}
           << '\n';
    tokens += std::ssize(tokenizer.encode(document.text));
    progress.update(tokens);
  }
  if (!stream.flush()) cannot_write(out.path, errno);
  file.commit();
  return count;
}

}  // namespace mechgraph
