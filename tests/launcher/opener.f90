! Reads HPL.dat through a unit.
program opener
  implicit none
  integer :: error
  call MPI_Init(error)
  open (10, file='HPL.dat', status='old')
  close (10)
  call MPI_Finalize(error)
end program
