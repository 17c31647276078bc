#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.hpp"
#include "parallel/communicator.hpp"
#include "text/survey.hpp"
#include "text/synthetic.hpp"
#include "text/tokenizer.hpp"

namespace mechgraph {

struct CorpusSettings {
  std::vector<Path> paths;
  std::string synthetic;
  std::string text_field = "text";
  std::optional<Index> max_tokens;
  Index seed = 42;

  Options options();
  bool is_given() const { return !paths.empty() || !synthetic.empty(); }
  /// Refuses no source, or two.
  void check() const;
  /// For people.
  std::string description() const;
};

/// A longer document counts as consecutive documents of this length.
inline constexpr Index max_document_tokens = 65'536;

/// Text, cut at document boundaries into shards that do not depend on the number of ranks. Replicated: any rank can
/// read any shard.
class Corpus {
 public:
  /// Collective. The ranks read the files through once, so that bad text is refused before the model runs. With
  /// max_tokens they stop where no tokenisation could need more.
  /// The tokenizer must outlive it. In documents that are given as ids, `bos` is dropped and starts another.
  Corpus(const Communicator& comm, const CorpusSettings& settings, const Tokenizer& tokenizer,
         std::optional<TokenId> bos = {});

  /// A synthetic corpus has more shards than `max_tokens` needs.
  Index shard_count() const;
  /// Its documents. In a compressed corpus, only rising numbers are fast.
  Ragged<TokenId> read_shard(Index shard) const;
  /// Its first documents, cut to that many tokens in all.
  Ragged<TokenId> sample(Index tokens) const;

  /// None for a synthetic corpus.
  const std::vector<Path>& files() const { return files_; }
  bool is_compressed() const { return is_compressed_; }
  /// Texts that are empty or null, and binary files.
  Index skipped_texts() const { return skipped_texts_; }
  Index skipped_files() const { return std::ssize(skipped_files_); }

  std::optional<Index> max_tokens() const { return max_tokens_; }
  /// On the generous side, without tokenising.
  Index estimated_tokens() const;
  /// Of the documents' text, whatever files they are in.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  void cut_into_shards(const Communicator& comm, Index byte_budget);
  void add_to_shards(const DocumentRecord& document);
  void report_skipped(const CorpusSettings& settings) const;
  void tokenize(const Document& document, Ragged<TokenId>& documents) const;

  const Tokenizer* tokenizer_;
  std::optional<TokenId> bos_;
  std::optional<SyntheticText> synthetic_;
  std::vector<Path> files_;
  Ragged<Extent> shards_;
  /// Of each shard's text, to notice a file that is edited during the job.
  std::vector<std::size_t> shard_hashes_;
  DocumentOptions options_;
  /// The file of the last reading stays open, so that a compressed one is unpacked once.
  mutable std::pair<Index, std::unique_ptr<DocumentFile>> open_{-1, nullptr};
  bool is_compressed_ = false;
  Index skipped_texts_ = 0;
  std::vector<Path> skipped_files_;
  std::optional<Index> max_tokens_;
  Index text_bytes_ = 0;
  Index bytes_in_last_shard_ = 0;
  std::string fingerprint_;
};

/// Writes whole documents of a synthetic corpus as JSON Lines, enough to cover its tokens. Returns how many.
Index write_synthetic_corpus(const CorpusSettings& settings, const Tokenizer& tokenizer, const Target& out);

}  // namespace mechgraph
