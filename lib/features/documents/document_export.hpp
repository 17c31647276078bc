#pragma once

#include "features/documents/stored_documents.hpp"

namespace mechgraph {

/// What a document's entry for a feature is made of its activations there.
enum class Pooling { max, sum, mean, count };
Option pooling_option(Pooling& pooling);

struct ExportedDocuments {
  Index documents, features, nonzeros;
  std::vector<std::string> fields;
  std::string file;
};
MECHGRAPH_JSON(ExportedDocuments, documents, features, nonzeros, fields, file)

/// Writes the matrix of documents by features as scipy.sparse.save_npz would, with the documents' labels beside it. Not
/// collective.
ExportedDocuments export_documents(const Path& run, Pooling pooling, const Destination& out);

}  // namespace mechgraph
