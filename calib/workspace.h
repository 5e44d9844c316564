// What the timed routines work on, and how a family of calls is described.
#pragma once

#include "job.h"

enum { kWidestPanel = 512, kLargestTriangle = 1024 };

// As in a blocked factorization: a matrix far larger than the caches, a panel of columns and a panel of rows.
typedef struct {
  double* matrix;
  size_t elements;
  int order;             // of the matrix when it is taken as square
  int tallest;           // the most rows that it is taken to have
  double* column_panel;  // tallest x kWidestPanel
  double* row_panel;     // kWidestPanel x order
  double* message;       // as large
  double* triangle;      // close to the identity, so that repeated solves leave the data in range
} Workspace;

typedef struct {
  int m, n, k;    // as a platform's rules name them
  double* block;  // within the matrix
  int height;     // the matrix's leading dimension for this call
  bool variant;   // transposed, or on the right
  int pivots[kWidestPanel];
} Call;

// How m, n and k are drawn.
typedef enum {
  kUpdate,      // m and n large, k a block size
  kTallSkinny,  // m large, n and k small
  kAnyProduct,  // all three over every order of magnitude
  kSolve,       // a triangle of a block size, against many rows or columns
  kAnySolve,
  kSquareUpdate,  // m = n
  kMatrixVector,
  kSquareVector,  // m = n
  kVector,
  kRows,     // m a block size, n large
  kColumns,  // m large, n a block size
  kOneRow,   // n a block size
} Shape;

typedef struct {
  const char* kernel;
  Shape shape;
  double share;  // of the time, relative to the others
  bool cached;   // whether a program would find the operands in cache, having just used them
  void (*run)(const Workspace*, const Call*);
} Family;

// Each ends with a family that has no name.
extern const Family kBlasFamilies[];
extern const Family kCopyFamilies[];
